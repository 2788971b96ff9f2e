# Programs that make, move, change and remove files, with their GNU and BSD flags.
rules:
  - id: rm
    match: {command: rm grm unlink}
    effect: destructive
    reason: It removes files.
    scope: {paths: positional, access: unlink}
    examples: ["rm -rf src a.txt => src a.txt", "rm -- -x => -x", "unlink a.txt => a.txt"]
    cases:
      - {id: rm.overwrite, match: {flags_any: -P}, effect: destructive, scope: {paths: positional}, examples: ["rm -P a.txt => a.txt"]}
  - id: rimraf
    match: {command: rimraf del del-cli premove}
    effect: destructive
    reason: It removes files.
    scope: {paths: positional, globs: true, access: unlink}
    examples: ["rimraf dist => dist", "rimraf '*.txt' => a.txt b.txt"]
  - id: trash
    match: {command: trash trash-put rmtrash srm wipe}
    effect: destructive
    reason: It removes files.
    scope: {paths: positional, globs: true}
    examples: ["trash dist => dist"]
  - id: gio
    match: {command: gio}
    effect: unknown
    examples: [gio mount x]
    cases:
      - {match: {subcommand: trash, flags_any: --empty}, effect: irreversible, reason: &emptied It empties the trash., examples: [gio trash --empty]}
      - {match: {subcommand: trash}, effect: destructive, scope: {paths: positional}, examples: ["gio trash a.txt => a.txt"]}
      - {match: {subcommand: remove}, effect: destructive, scope: {paths: positional, access: unlink}, examples: ["gio remove a.txt => a.txt"]}
  - id: trash-empty
    match: {command: trash-empty trash-rm}
    effect: irreversible
    reason: *emptied
    examples: [trash-empty]
  - id: tidier
    match: {command: fdupes jdupes convmv}
    effect: unknown
    examples: [fdupes -r src]
    cases:
      - {match: {flags_any: -d -L --delete --link-hard --notest}, effect: unknown, reason: &tidies It removes or renames files in the folders that it is given., scope: &folders {paths: positional, only_existing: true}, examples: ["fdupes -rdN src => src"]}
  - id: sweeper
    match: {command: rdfind hardlink tmpwatch tmpreaper detox}
    effect: unknown
    reason: *tidies
    scope: *folders
    examples: ["tmpwatch 24 src => src"]
  - id: shx
    match: {command: shx}
    effect: safe
    scope: {runs: command}
    examples: ["shx rm -rf dist => destructive dist"]
  - id: rmdir
    match: {command: rmdir}
    effect: destructive
    scope: {paths: positional, access: unlink, reader: rmdir}
    examples: ["rmdir src => src", "rmdir -p x/y => x x/y"]
  - id: shred
    match: {command: shred}
    effect: destructive
    scope: {paths: positional, flag_args: -n -s --iterations --size --random-source}
    examples: ["shred -n 3 -u a.txt => a.txt", "shred /dev/sda => irreversible"]
  - id: mv
    match: {command: mv gmv}
    effect: destructive
    reason: It moves files, and replaces any in their way.
    scope: {reader: move, flag_args: -t -S --target-directory --suffix}
    examples: ["mv a.txt b.txt => a.txt b.txt", "mv a.txt src => a.txt src/a.txt", "mv -t src a.txt => a.txt src/a.txt", "mv -T dist src => dist src"]
  - id: cp
    match: {command: cp gcp ditto}
    effect: destructive
    reason: It copies files over any of the same name.
    scope: {reader: copy, flag_args: -t --target-directory --suffix --no-preserve --sparse, maybe_flag_args: -S}
    examples: ["cp -S a.txt b.txt => b.txt", "cp a.txt b.txt --no-preserve mode => b.txt", "cp -r src dist => dist/src", "cp -a src/. dist => dist dist/main.c", "cp --parents src/main.c dist => dist/src/main.c"]
  - id: install
    match: {command: install ginstall}
    effect: destructive
    scope: {reader: copy, flag_args: -t -m -o -g -B -f -h -l -N --target-directory --suffix --mode --owner --group, maybe_flag_args: -S -T -D -M, line_flags: --strip-program}
    examples:
      - install -m 755 a.txt src => src/a.txt
      - install -S a.txt b.txt => b.txt
      - install -b a.txt b.txt => b.txt b.txt.old b.txt~ b.txt.~1~ b.txt.~2~ b.txt.~3~
      - install -f uchg a.txt new => new
    cases:
      - {match: {flags_any: -d --directory}, effect: mutating, scope: {paths: positional, access: entry}, examples: ["install -d new => new"]}
  - id: ln
    match: {command: ln gln link}
    effect: mutating
    scope: {reader: link, flag_args: -t -S --target-directory --suffix}
    examples: ["ln -s a.txt new => new", "ln -s /etc/hosts => hosts"]
    cases:
      - {match: {flags_any: -f -F -b --force --backup}, effect: destructive, examples: ["ln -sf a.txt b.txt => b.txt"]}
  - id: mkdir
    match: {command: mkdir mkdirp mkfifo}
    effect: mutating
    scope: {paths: positional, access: entry, flag_args: -m --mode}
    examples: ["mkdir -p -m 700 x/y => x/y"]
  - id: mknod
    match: {command: mknod}
    effect: mutating
    scope: {paths: positional-first, access: entry, flag_args: -m --mode}
    examples: ["mknod pipe p => pipe"]
  - id: mktemp
    match: {command: mktemp}
    effect: mutating
    scope: {reader: mktemp, flag_args: -p --suffix}
    examples: [mktemp -d, "mktemp src/x.XXXX => src"]
  - id: touch
    match: {command: touch}
    effect: mutating
    scope: {paths: positional, access: entry, flag_args: -d -r -t -A --date --reference}
    examples: ["touch -r a.txt new => new"]
  - id: chmod
    match: {command: chmod}
    effect: destructive
    reason: It changes permissions.
    scope: {paths: positional, access: entry, skip: 1, skip_unless: --reference -r -w -x -X -s -t -0 -1 -2 -3 -4 -5 -6 -7, recursive_flags: -R --recursive}
    examples: ["chmod +x a.txt => a.txt", "chmod -x a.txt => a.txt", "chmod -644 a.txt => a.txt", "chmod -R 700 src => src"]
    cases:
      - {match: {args_any: ["[-+=]a", "[-+=]a[i#]", "[-+=]ai#", -i]}, effect: externalizing, reason: It changes access control lists that doover does not save., examples: ["chmod +a 'me deny read' a.txt", chmod -N a.txt]}
      - {match: {flags_any: -N -E -I}, effect: externalizing, reason: It changes access control lists that doover does not save., examples: [chmod -RN src]}
  - id: chown
    match: {command: chown chgrp chcon}
    effect: destructive
    reason: It changes owners.
    scope: {paths: positional, access: entry, skip: 1, skip_unless: --reference, recursive_flags: -R --recursive}
    examples: ["chown -R me:me src => src"]
  - id: chattr
    match: {command: chattr chflags SetFile}
    effect: externalizing
    reason: It changes file flags that doover does not save.
    examples: [chattr +i a.txt, chflags -R nouchg src]
  - id: setfacl
    match: {command: setfacl setfattr}
    effect: destructive
    scope: {paths: positional, access: entry, flag_args: -m -x -M -X -n -v --set --modify --remove, recursive_flags: -R --recursive}
    examples: ["setfacl -m u:me:r a.txt => a.txt"]
  - id: xattr
    match: {command: xattr}
    effect: safe
    examples: [xattr -l a.txt]
    cases:
      - {match: {flags_any: -c}, effect: destructive, scope: {paths: positional, access: entry, recursive_flags: -r}, examples: ["xattr -cr src => src"]}
      - {match: {flags_any: -d -w}, effect: destructive, scope: {paths: positional, skip: 1, access: entry, recursive_flags: -r}, examples: ["xattr -d name a.txt => a.txt"]}
  - id: truncate
    match: {command: truncate fallocate}
    effect: destructive
    scope: {paths: positional, flag_args: -s -r -l --size --reference --length --offset}
    examples: ["truncate -s 0 a.txt => a.txt"]
  - id: dd
    match: {command: dd}
    effect: safe
    scope: {reader: dd}
    examples: [dd if=a.txt, "dd if=/dev/zero of=a.txt => destructive a.txt", "dd if=a.txt of=/dev/nvme0n1 => irreversible"]
  - id: tee
    match: {command: tee sponge}
    effect: destructive
    scope: {paths: positional}
    examples: ["tee a.txt b.txt => a.txt b.txt"]
    cases:
      - {match: {max_operands: 0}, effect: safe, examples: [tee]}
      - {match: {flags_any: -a --append}, effect: mutating, scope: {paths: positional}, examples: ["tee -a a.txt => a.txt"]}
  - id: rename
    match: {command: rename prename perl-rename mmv}
    effect: unknown
    scope: {reader: rename}
    examples: ["rename s/c/h/ src/main.c => src src/main.c"]
  - id: split
    match: {command: split}
    effect: destructive
    scope: {paths: positional, skip: 1, default_path: x, add_suffixes: "*", flag_args: -a -b -C -l -n -t -p, line_flags: --filter}
    examples: ["split -l 9 a.txt src/part => src src/part"]
  - id: csplit
    match: {command: csplit}
    effect: unknown
    examples: [csplit a.txt 3]
  - id: find
    match: {command: find gfind bfs}
    effect: safe
    scope: {reader: find, single_dash: true, flag_args: -name -iname -path -newer -mtime -mmin -newermt -user -size}
    examples: [find . -name '*.c', "find . -name '*.c' -delete => destructive src/main.c", "find src -type f -exec rm {} + => destructive src/main.c", "find . -fprint out => destructive out"]
  - id: fd
    match: {command: fd fdfind}
    effect: safe
    scope: {reader: fd, flag_args: -e -t -d -E -S -c -j --extension --type --max-depth --exclude --size --changed-within --changed-before --search-path, dir_flags: --base-directory}
    examples: [fd -e c, "fd -e c . src -x rm => destructive src"]
  - id: rsync
    match: {command: rsync}
    effect: destructive
    scope:
      reader: rsync
      flag_args: -e -f -B -T -M --rsh --exclude --include --filter --exclude-from --include-from --files-from --chmod --chown --suffix --link-dest --compare-dest --bwlimit --port --timeout --max-size --min-size --rsync-path --info
      path_flags: --log-file --backup-dir --write-batch --partial-dir
      known_flags: -a -v -z -r -l -p -t -g -o -D -h -P -u -c -n -q -i -x -H -A -X -S -L -R -b -W -m -E -I -O -d --archive --verbose --compress --recursive --progress --partial --stats --update --checksum --dry-run --quiet --delete --del --delete-after --delete-before --delete-during --delete-delay --delete-excluded --remove-source-files --backup --relative --inplace --ignore-existing --existing --human-readable --itemize-changes --no-perms --no-owner --no-group --size-only --force --mkpath --links --times --perms --copy-links --prune-empty-dirs
    examples: ["rsync -a src/ dist/ => dist dist/main.c", "rsync -a --delete src/ dist => dist dist/app.js dist/main.c", "rsync -a src dist => dist/src", "rsync host:logs/x.log src => src/x.log"]
    cases:
      - {match: {flags_any: -n --dry-run --list-only}, effect: safe, examples: [rsync -an --delete src/ dist/, "rsync -an --no-dry-run a.txt b.txt => unknown b.txt", "rsync -n --no-n a.txt b.txt => unknown b.txt"]}
      - match: {last_operand: ["[!/.]*:*", "?:*"], flags_any: --delete --del --delete-after --delete-before --delete-during --delete-delay --delete-excluded}
        effect: irreversible
        reason: It deletes files on another machine.
        examples: ["rsync -a --delete dist/ host:/srv/", "rsync -a --delete dist/ host:/srv/ --info progress2"]
      - {match: {last_operand: ["[!/.]*:*", "?:*"]}, effect: externalizing, reason: It overwrites files on another machine., examples: ["rsync -a dist/ me@host:/srv/"]}
  - id: scp
    match: {command: scp}
    effect: destructive
    scope: {reader: rsync, flag_args: -P -i -o -F -J -l -c -S}
    examples: ["scp -P 22 host:x.log src => src/x.log"]
    cases:
      - {match: {last_operand: ["[!/.]*:*", "?:*"]}, effect: externalizing, reason: It overwrites files on another machine., examples: ["scp a.txt host:"]}
  - id: powershell-files
    match: {command: Remove-Item remove-item ri erase rd Move-Item move-item Rename-Item rename-item Copy-Item copy-item Set-Content set-content Add-Content add-content Clear-Content clear-content Out-File out-file}
    effect: unknown
    scope: {paths: positional, globs: true, single_dash: true, flag_args: -Value -Encoding -Filter -Include -Exclude -ErrorAction}
    examples: ["Remove-Item -Recurse -Force dist => dist", "Set-Content -Path a.txt -Value x => a.txt"]
