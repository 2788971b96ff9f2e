# Archivers and compressors, with the files that they derive, and downloads.
rules:
  - id: tar
    match: {command: tar gtar bsdtar}
    effect: safe
    scope:
      reader: tar
      flag_args: -f -C -T -X -I -b -g -H -N -F --file --directory --cd --files-from --exclude --exclude-from --strip-components --transform --xform --listed-incremental --index-file --use-compress-program --to-command --owner --group --mode --mtime --format --include --options --uid --gid --uname --gname
      maybe_flag_args: -s
    examples:
      - tar tzf x.tgz
      - tar czf x.tgz src => destructive x.tgz
      - tar -cf x.tar --remove-files a.txt => destructive x.tar a.txt
      - tar xf missing.tar -C src => destructive src
      - tar xf missing.tar --cd src => destructive src
      - tar xf missing.tar --one-top-level=../ext => destructive ../ext project
      - tar -xzf missing.tgz => destructive project
  - id: unzip
    match: {command: unzip}
    effect: destructive
    scope: {reader: unzip, flag_args: -d -P}
    examples: ["unzip -o missing.zip -d src => src"]
    cases:
      - {match: {flags_any: -l -t -p -c -v -z -Z}, effect: safe, examples: [unzip -l x.zip]}
  - id: zip
    match: {command: zip}
    effect: destructive
    scope: {paths: positional-first, add_suffixes: .zip, flag_args: -P -b -n -t, path_flags: -O --out}
    examples: ["zip -r out src => out out.zip"]
    cases:
      - {match: {flags_any: -TT --unzip-command}, effect: unknown, examples: [zip -T -TT check out.zip]}
      - {match: {flags_any: -m --move}, effect: destructive, scope: {paths: positional, add_suffixes: .zip}, examples: ["zip -m out a.txt => out out.zip a.txt a.txt.zip"]}
  - id: gzip
    match: {command: gzip pigz}
    effect: destructive
    scope: {paths: positional, add_suffixes: .gz, flag_args: -S -p --suffix}
    examples: ["gzip -9 a.txt => a.txt a.txt.gz"]
    cases:
      - &filter {match: {max_operands: 0, flags_none: -o --files}, effect: safe, examples: [gzip -9]}
      - &to-output {match: {flags_any: -c -t -l --stdout --to-stdout --test --list, flags_none: --rm -o}, effect: safe, examples: [gzip -c a.txt, xz -t a.xz]}
      - &other-suffix {match: {flags_any: -S -N --suffix --name --format}, effect: unknown, scope: {reader: rename, paths: positional}, examples: ["gzip -S .z src/main.c => src src/main.c"]}
      - {match: {flags_any: -d --decompress --uncompress}, effect: destructive, scope: &gunzip {paths: positional, flag_args: -S --suffix, strip_suffixes: .gz .z .Z .tgz=.tar, missing_suffix: .gz}, examples: ["gzip -d a.gz => a.gz a"]}
  - id: gunzip
    match: {command: gunzip unpigz uncompress}
    effect: destructive
    scope: *gunzip
    examples: ["gunzip x.tgz => x.tgz x.tar", "gunzip x => x x.gz", "gunzip -S.lst src/main.c => unknown src src/main.c"]
    cases: [*filter, *to-output, *other-suffix]
  - id: bzip2
    match: {command: bzip2 pbzip2}
    effect: destructive
    scope: {paths: positional, add_suffixes: .bz2}
    examples: ["bzip2 a.txt => a.txt a.txt.bz2"]
    cases:
      - *filter
      - *to-output
      - {match: {flags_any: -d --decompress}, effect: destructive, scope: &bunzip {paths: positional, strip_suffixes: .bz2 .bz .tbz2=.tar .tbz=.tar, missing_suffix: .out}, examples: ["bzip2 -d a.bz2 => a.bz2 a"]}
  - id: bunzip2
    match: {command: bunzip2}
    effect: destructive
    scope: *bunzip
    examples: ["bunzip2 a.bz2 => a.bz2 a"]
    cases: [*filter, *to-output]
  - id: xz
    match: {command: xz}
    effect: destructive
    scope: {paths: positional, add_suffixes: .xz, flag_args: -T -S -F -C -M}
    examples: ["xz -T 0 a.txt => a.txt a.txt.xz"]
    cases:
      - *filter
      - *to-output
      - *other-suffix
      - {match: {flags_any: -d --decompress}, effect: destructive, scope: &unxz {paths: positional, strip_suffixes: .xz .lzma .txz=.tar}, examples: ["xz -d a.xz => a.xz a"]}
  - id: unxz
    match: {command: unxz unlzma}
    effect: destructive
    scope: *unxz
    examples: ["unxz a.txz => a.txz a.tar"]
    cases: [*filter, *to-output]
  - id: zstd
    match: {command: zstd unzstd}
    effect: destructive
    scope: {paths: positional, strip_suffixes: .zst .tzst=.tar, missing_suffix: .zst, path_flags: -o --output-dir-flat, flag_args: -D}
    examples: ["zstd --rm a.txt => a.txt a.txt.zst", "zstd -d a.zst => a.zst a"]
    cases: [*filter, *to-output]
  - id: lz4
    match: {command: lz4 unlz4}
    effect: destructive
    scope: {paths: positional, strip_suffixes: .lz4, missing_suffix: .lz4}
    examples: ["lz4 a.txt => a.txt a.txt.lz4"]
    cases: [*filter]
  - id: brotli
    match: {command: brotli}
    effect: destructive
    scope: {paths: positional, strip_suffixes: .br, missing_suffix: .br, path_flags: -o --output, flag_args: -q -w}
    examples: ["brotli a.txt => a.txt a.txt.br"]
  - id: lzma
    match: {command: lzma}
    effect: destructive
    scope: {paths: positional, strip_suffixes: .lzma, missing_suffix: .lzma}
    examples: ["lzma a.txt => a.txt a.txt.lzma"]
  - id: compress
    match: {command: compress}
    effect: destructive
    scope: {paths: positional, strip_suffixes: .Z, missing_suffix: .Z}
    examples: ["compress a.txt => a.txt a.txt.Z"]
  - id: 7z
    match: {command: 7z 7za 7zz 7zr}
    effect: unknown
    scope: {path_flags: -o}
    examples: ["7z x x.7z -osrc => src"]
    cases:
      - {match: {subcommand: l|t}, effect: safe, examples: [7z l x.7z]}
      - {match: {subcommand: a|u|d, args_any: -sdel}, effect: destructive, scope: {paths: positional}, examples: ["7z a -sdel x.7z a.txt => x.7z a.txt"]}
      - {match: {subcommand: a|u|d}, effect: destructive, scope: {paths: positional-first, add_suffixes: .7z}, examples: ["7z a x src => x x.7z"]}
  - id: other-archivers
    match: {command: unrar rar unar cpio pax ar jar dpkg-deb}
    effect: unknown
    examples: [cpio -idm]
  - id: curl
    match: {command: curl}
    effect: safe
    scope:
      reader: curl
      flag_args: -o -H -A -e -u -m -w -X -b -x -r -d -F -T -E -C -K -z -y -Y -Q --output --output-dir --url --header --user-agent --referer --user --max-time --connect-timeout --write-out --request --cookie --proxy --range --retry --retry-delay --retry-max-time --resolve --cacert --cert --key --max-redirs --proto --noproxy --unix-socket --limit-rate --data --data-raw --data-binary --data-urlencode --data-ascii --form-string --json --form --upload-file
      path_flags: -D -c --dump-header --cookie-jar --trace --trace-ascii --stderr --etag-save --libcurl
      known_flags: -s -S -L -f -i -I -v -k -g -G -N -O -J -q -# --silent --show-error --location --fail --fail-with-body --include --head --verbose --insecure --compressed --globoff --get --no-buffer --remote-name --remote-name-all --remote-header-name --create-dirs --progress-bar --no-progress-meter --http1.1 --http2 --tlsv1.2 --retry-all-errors --retry-connrefused --version
    examples:
      - curl -fsSL https://example.com
      - curl -s -o /dev/null -w '%{http_code}' https://example.com
      - curl -s localhost:3000/health => unknown
      - curl -sLo a.txt https://example.com => destructive a.txt
      - curl -O --output-dir src https://example.com/x.tgz?v=1 => destructive src/x.tgz
    cases:
      - {match: {args_any: ["*%output{*"]}, effect: unknown, examples: ["curl -w '%output{log}x' https://example.com"]}
      - {match: {flags_any: -K --config}, effect: unknown, examples: [curl -K options]}
      - {match: {flags_any: -X --request, args_any: &delete ["[Dd][Ee][Ll][Ee][Tt][Ee]", "-*[X=][Dd][Ee][Ll][Ee][Tt][Ee]"]}, effect: irreversible, reason: It asks a service to delete something., examples: [curl -X DELETE https://example.com/1, curl -sXDelete https://example.com/1, curl --request=delete https://example.com/1]}
      - {match: {flags_any: -d -F -T -Q --data --data-raw --data-binary --data-urlencode --data-ascii --form-string --json --form --upload-file, flags_none: -G --get}, effect: externalizing, reason: It sends data to a service., examples: [curl -d x=1 https://example.com]}
      - {match: {flags_any: -X --request, args_none: [GET, HEAD, OPTIONS, PROPFIND, get, "-*[X=]GET", "-*[X=]HEAD", "-*[X=]OPTIONS"]}, effect: externalizing, reason: It sends data to a service., examples: [curl -XPOST https://example.com, curl -X PURGE https://example.com, "curl -sXGET https://example.com => safe"]}
  - id: wget
    match: {command: wget}
    effect: safe
    scope:
      reader: wget
      flag_args: -P -T -t -U -i -l -A -R -w --directory-prefix --timeout --tries --user-agent --header --input-file --user --password --method --post-data --post-file --body-data
      path_flags: -O -o -a --output-document --output-file --append-output --save-cookies
      known_flags: -q -c -N -S -n -v -r -m -p -k -x -E --quiet --continue --spider --server-response --no-check-certificate --no-verbose --no-clobber --show-progress --recursive --mirror --no-parent --content-disposition
    examples: [wget -qO- https://example.com, "wget -P src https://example.com/x.tgz => destructive src/x.tgz", "wget https://example.com/a.txt => destructive a.txt a.txt.1"]
    cases:
      - {match: {flags_any: --method, args_any: *delete}, effect: irreversible, reason: It asks a service to delete something., examples: [wget -O- --method=DELETE https://example.com/1]}
      - {match: {flags_any: --post-data --post-file --method}, effect: externalizing, reason: It sends data to a service., examples: [wget -O- --post-data=x https://example.com]}
  - id: httpie
    match: {command: http https xh}
    effect: externalizing
    reason: It may send data to a service.
    scope: {reader: request, flag_args: -a --auth, path_flags: -o --output}
    examples: [http POST example.com x=1, "http :3000/reset => unknown"]
    cases:
      - {match: {subcommand: DELETE|delete}, effect: irreversible, reason: It asks a service to delete something., examples: [http DELETE example.com/1]}
      - {match: {flags_any: -d --download}, effect: unknown, examples: [http -d example.com/x]}
