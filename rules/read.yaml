# Programs that only read, and the few flags with which some of them write.
rules:
  - id: print
    match: {command: echo printf pwd true false test sleep seq yes expr basename dirname realpath readlink printenv tty clear tput sync cal factor getopt}
    effect: safe
    examples: [echo hello, sleep 1, realpath a.txt]
  - id: view
    match: {command: cat tac nl head tail more wc od hexdump strings rev fold fmt expand unexpand column pr cut paste join comm tr numfmt tsort look col colrm}
    effect: safe
    examples: [cat a.txt, tail -n 5 a.txt, "cut -d: -f1 a.txt"]
  - id: list
    match: {command: ls dir vdir eza exa lsd stat du df lsattr getfacl namei findmnt lsblk mountpoint locate mdfind mdls dust duf tokei}
    effect: safe
    examples: [ls -la, du -sh src]
  - id: search
    match: {command: grep egrep fgrep zgrep zegrep bzgrep xzgrep}
    effect: safe
    examples: [grep -rn x .]
  - id: compare
    match: {command: diff diff3 cmp zdiff zcmp colordiff}
    effect: safe
    examples: [diff -u a.txt b.txt]
  - id: checksum
    match: {command: md5sum md5 sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum b3sum cksum sum}
    effect: safe
    examples: [sha256sum a.txt]
  - id: decompress-to-output
    match: {command: zcat gzcat bzcat xzcat zstdcat lz4cat zipinfo}
    effect: safe
    examples: [zcat a.gz]
  - id: about-system
    match: {command: whoami id groups users who w last logname uname nproc uptime free vmstat iostat lscpu lsusb lspci lsb_release sw_vers getconf getent locale uuidgen system_profiler vm_stat}
    effect: safe
    examples: [uname -a, id -u]
  - id: about-processes
    match: {command: ps pgrep pidof pstree top lsof netstat}
    effect: safe
    examples: [ps aux, "lsof -i :3000"]
  - id: about-programs
    match: {command: which whereis where whatis apropos readelf nm objdump otool size c++filt pkg-config dpkg-query apt-cache}
    effect: safe
    examples: [which cargo]
  - id: network-lookup
    match: {command: ping ping6 dig host nslookup whois traceroute tracepath pg_isready}
    effect: safe
    examples: [dig example.com]
  - id: jq
    match: {command: jq gojq bc pbpaste}
    effect: safe
    examples: [jq .name package.json]
  - id: rg
    match: {command: rg}
    effect: safe
    scope: {flag_args: -e -g -t -T -f -m -A -B -C -r}
    examples: [rg -n x src]
    cases:
      - {match: {flags_any: --pre --hostname-bin}, effect: unknown, examples: [rg --pre ./filter x]}
  - id: ag
    match: {command: ag ack bat batcat less man}
    effect: safe
    scope:
      known_flags: -i -l -n -w -c -s -Q -p -N -R -S -F -k --plain --hidden --color --no-color --nocolor
      flag_args: -A -B -C -G -r --style --line-range --language --paging --ignore
    examples: [ag -l x, man ls, "less -o log a.txt => unknown project"]
    cases:
      - {match: {args_any: ["+*!*", "+*|*"]}, effect: unknown, examples: ["less '+!rm a.txt' b.txt"]}
  - id: file
    match: {command: file}
    effect: safe
    examples: [file a.txt]
    cases:
      - {match: {flags_any: -C --compile}, effect: unknown, examples: [file -C -m magic]}
  - id: tree
    match: {command: tree}
    effect: safe
    scope: {flag_args: -L -I -P -H -T, path_flags: -o}
    examples: [tree -L 2, "tree -o out => destructive out"]
    cases:
      - {match: {flags_any: -R}, effect: unknown, examples: [tree -R -L 1 -H .]}
  - id: date
    match: {command: date gdate}
    effect: safe
    scope: {flag_args: -d -r -f -v -z --date --reference --file, attached_flags: -I}
    examples: [date +%s, date -Iseconds]
    cases:
      - {match: {flags_any: -s --set}, effect: externalizing, reason: &clock It sets the system clock., examples: [date -s noon]}
      - {match: {last_operand: ["[!+]*"], flags_none: -j --date --reference}, effect: externalizing, reason: *clock, examples: [date 01021530, "date -jf %s 0 +%F => safe", "date -d now +%s => safe"]}
  - id: hostname
    match: {command: hostname}
    effect: externalizing
    reason: It renames this machine.
    examples: [hostname web1]
    cases:
      - {match: {max_operands: 0, flags_none: -F -b --file}, effect: safe, examples: [hostname -f]}
  - id: ss
    match: {command: ss}
    effect: safe
    scope: {path_flags: -D --diag}
    examples: [ss -ltnp]
    cases:
      - {match: {flags_any: -K --kill}, effect: externalizing, reason: It closes network connections., examples: [ss -K]}
  - id: base64
    match: {command: base64 base32 basenc iconv}
    effect: safe
    scope: {flag_args: -w -f -t, path_flags: -o --output}
    examples: [base64 -d a.txt, "iconv -f latin1 -t utf8 -o b.txt a.txt => destructive b.txt"]
  - id: history
    match: {command: history}
    effect: safe
    examples: [history 20]
    cases:
      - {match: {flags_any: -w -a}, effect: destructive, scope: {paths: positional, also: ~/.bash_history}, examples: ["history -w => ~/.bash_history"]}
  - id: doover
    match: {command: doover}
    effect: safe
    reason: doover records what it does itself.
    scope: {flag_args: -c}
    examples: [doover log, doover undo --dry-run]
    cases:
      - {id: doover.recording, match: {subcommand: undo|redo, flags_none: --dry-run}, effect: safe, reason: It adds its own entry to the journal., examples: [doover undo]}
      - {id: doover.run, match: {subcommand: run}, effect: safe, scope: {runs: command, line_flags: -c, flag_args: --agent}, examples: ["doover run -- rm a.txt => destructive a.txt", "doover run --agent me -c 'rm a.txt' => destructive a.txt"]}
      - {match: {subcommand: forget|gc, flags_none: --dry-run}, effect: irreversible, reason: It erases history that doover has saved., examples: [doover forget 3]}
      - {match: {subcommand: init, flags_any: --remove, flags_none: --dry-run}, effect: externalizing, reason: "It takes doover's hooks out, so that later commands are not saved.", examples: [doover init --remove]}
