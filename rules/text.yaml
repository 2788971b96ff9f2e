# Text tools that can write.
rules:
  - id: sed
    match: {command: sed gsed}
    effect: safe
    scope:
      reader: sed
      flag_args: -e --expression
      attached_flags: -i -I
      script_flags: -f --file
      known_flags: -n -E -r -s -u -z -a --quiet --silent --regexp-extended --separate --null-data --posix --debug --sandbox --unbuffered --in-place --follow-symlinks --version --help
    examples:
      - sed -n '1,20p' a.txt
      - sed -E 's/[/]w x/y/g; /w/d' a.txt
      - sed -i s/a/b/ a.txt => destructive a.txt
      - sed -i '' -e s/a/b/ a.txt => destructive a.txt
      - sed -i .bak s/a/b/ a.txt => destructive a.txt a.txt.bak
      - sed --in-place=.old -e 1d a.txt => destructive a.txt a.txt.old
      - sed -n 's/a/b/w out' a.txt => destructive out
      - sed s/a/date/e a.txt => unknown project
  - id: awk
    match: {command: awk gawk mawk nawk}
    effect: safe
    scope: {reader: awk, flag_args: -F -v -e -i --source --include --field-separator --assign, script_flags: -f --file, known_flags: --posix --version -b}
    examples:
      - "awk -F: '$3 > 5 {print $1}' a.txt"
      - awk '{print > "out"}' a.txt => destructive out
      - awk '{print > $1}' a.txt => unknown project
      - awk '{system("date")}' => unknown project
      - gawk -i inplace '{print $1}' a.txt => destructive a.txt
  - id: sort
    match: {command: sort gsort shuf}
    effect: safe
    scope: {flag_args: -k -t -S -T --key --field-separator, path_flags: -o --output, line_flags: --compress-program}
    examples: [sort -u -k2 a.txt, "sort -uo a.txt a.txt => destructive a.txt", "sort --out=b.txt a.txt => destructive b.txt"]
  - id: uniq
    match: {command: uniq}
    effect: destructive
    scope: {paths: positional-last, flag_args: -f -s -w}
    examples: ["uniq a.txt b.txt => b.txt"]
    cases:
      - {match: {max_operands: 1}, effect: safe, examples: [uniq -c a.txt]}
  - id: xxd
    match: {command: xxd}
    effect: destructive
    scope: {paths: positional-last, single_dash: true, flag_args: -c -g -l -s -o -n -len -cols -seek}
    examples: ["xxd -r a.txt b.txt => b.txt"]
    cases:
      - {match: {max_operands: 1}, effect: safe, examples: [xxd -l 16 a.txt]}
  - id: yq
    match: {command: yq dasel tomlq}
    effect: safe
    scope: {flag_args: -o -p -I}
    examples: [yq .a a.txt]
    cases:
      - {match: {flags_any: -i --inplace --in-place}, effect: destructive, scope: {paths: positional, only_existing: true}, examples: ["yq -i .a=1 a.txt => a.txt"]}
      - {match: {flags_any: -s --split-exp}, effect: unknown, examples: [yq -s .name a.txt]}
      - {match: {subcommand: put|delete}, effect: unknown, examples: [dasel put -f a.txt]}
  - id: sd
    match: {command: sd}
    effect: destructive
    scope: {paths: positional, skip: 2, flag_args: -f -n}
    examples: ["sd old new a.txt => a.txt"]
  - id: dos2unix
    match: {command: dos2unix unix2dos mac2unix fromdos todos}
    effect: destructive
    scope: {paths: positional}
    examples: ["dos2unix a.txt => a.txt"]
  - id: recode
    match: {command: recode}
    effect: destructive
    scope: {paths: positional, skip: 1}
    examples: ["recode latin1..utf8 a.txt => a.txt"]
  - id: patch
    match: {command: patch}
    effect: destructive
    scope: {paths: positional-first, access: sources, default_path: ., add_suffixes: .orig .rej, dir_flags: -d --directory, flag_args: -p -i -F -z -B --input --strip, path_flags: -o -r --output --reject-file}
    examples: ["patch -p1 -i fix.diff => project", "patch a.txt fix.diff => a.txt a.txt.orig a.txt.rej", "patch -d src -p0 => src"]
    cases:
      - {match: {flags_any: --dry-run}, effect: safe, examples: [patch --dry-run -p1]}
  - id: editor
    match: {command: ed ex vi vim nvim nano emacs}
    effect: unknown
    scope: {paths: positional, access: sources, flag_args: -c -u -S --cmd --eval}
    examples: ["ed -s a.txt => a.txt"]
  - id: envsubst
    match: {command: envsubst}
    effect: safe
    examples: [envsubst]
  - id: xmllint
    match: {command: xmllint}
    effect: safe
    scope: {single_dash: true, path_flags: -o --output -output, flag_args: --xpath --schema, known_flags: --noout --format --html --valid}
    examples: [xmllint --noout a.txt, "xmllint --format -o b.txt a.txt => destructive b.txt"]
  - id: converter
    match: {command: pandoc dot mmdc qrencode rsvg-convert gpg age sops}
    effect: unknown
    scope: {path_flags: -o --output}
    examples: ["pandoc a.txt -o out.pdf => out.pdf"]
    cases:
      - {match: {flags_any: --delete-secret-keys --delete-keys --delete-secret-and-public-keys}, effect: destructive, scope: {also: ~/.gnupg}, examples: ["gpg --delete-secret-keys me => ~/.gnupg"]}
  - id: media
    match: {command: ffmpeg convert magick sox pdftotext pdfunite qpdf}
    effect: unknown
    scope: {paths: positional-last, single_dash: true, flag_args: -i -loglevel -v}
    examples: ["ffmpeg -y -i in.mov out.mp4 => out.mp4"]
  - id: in-place-media
    match: {command: mogrify optipng jpegoptim pngquant oxipng exiftool sips strip}
    effect: unknown
    scope: {paths: positional, access: sources, only_existing: true, single_dash: true, path_flags: -o --out --output}
    examples: ["mogrify -resize 50% a.txt => a.txt"]
  - id: openssl
    match: {command: openssl}
    effect: unknown
    scope: {single_dash: true, path_flags: -out -keyout}
    examples: ["openssl genrsa -out key.pem => key.pem"]
    cases:
      - {match: {subcommand: version|rand|dgst|base64}, effect: safe, scope: {known_flags: -hex -base64 -sha256 -sha1 -md5 -d -a}, examples: [openssl rand -hex 8]}
  - id: ssh-keygen
    match: {command: ssh-keygen}
    effect: destructive
    scope: {flag_args: -t -b -C -N -P -R -F -E, path_flags: -f, add_suffixes: .pub .old}
    examples: ["ssh-keygen -t ed25519 -f key => key key.pub key.old"]
    cases:
      - {match: {flags_none: -f -l -y -F}, effect: destructive, scope: {also: ~/.ssh}, examples: ["ssh-keygen -R host => ~/.ssh"]}
