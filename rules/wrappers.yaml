# Programs that run another. What they run is judged in its own right.
rules:
  - id: shell
    match: {command: sh bash dash zsh ksh ash}
    effect: safe
    scope: {reader: shell}
    examples: [bash -lc ls, bash -n x.sh, "sh -euo pipefail -c 'rm \"$1\"' _ a.txt => destructive a.txt", "bash missing.sh => unknown project"]
  - id: sudo
    match: {command: sudo doas pkexec}
    effect: safe
    scope: {runs: command, flag_args: -u -g -p -C -h -r -t -U -T --user --group --prompt, dir_flags: -D --chdir}
    examples: [sudo ls, "sudo -u me A=1 rm a.txt => destructive a.txt"]
    cases:
      - {match: {flags_any: -e --edit}, effect: unknown, scope: {paths: positional}, examples: ["sudo -e a.txt => a.txt"]}
      - {match: {flags_any: -s -i --shell --login, max_operands: 0}, effect: unknown, scope: {reader: shell-input}, examples: ["sudo -s <<< 'rm a.txt' => a.txt"]}
      - {match: {flags_any: -s -i -b -R --shell --login --background}, effect: unknown, scope: {runs: command}, examples: ["sudo -i rm a.txt => a.txt"]}
  - id: su
    match: {command: su runuser sg}
    effect: unknown
    scope: {line_flags: -c --command}
    examples: ["su me -c 'rm a.txt' => a.txt"]
    cases:
      - {match: {flags_any: -u --user}, effect: unknown, scope: {runs: command, flag_args: -u -g --user --group}, examples: ["runuser -u me -- rm a.txt => a.txt"]}
      - {match: {flags_none: -c --command}, effect: unknown, scope: {reader: shell-input}, examples: ["echo 'rm a.txt' | su me => a.txt"]}
  - id: as-user
    match: {command: gosu su-exec setuidgid}
    effect: safe
    scope: {runs: command, skip: 1}
    examples: ["gosu me rm a.txt => destructive a.txt"]
  - id: other-shell
    match: {command: fish csh tcsh nu}
    effect: unknown
    scope: {reader: interpreter, line_flags: -c --command}
    examples: ["fish -c 'rm a.txt' => a.txt"]
  - id: env
    match: {command: env cross-env}
    effect: safe
    scope: {runs: command, flag_args: -u -P --unset, dir_flags: -C --chdir, line_flags: -S --split-string}
    examples: [env, "env -C src A=1 rm main.c => destructive src/main.c"]
    cases:
      - {match: {flags_any: -S --split-string}, effect: unknown, scope: {runs: command}, examples: ["env -S 'rm a.txt' => a.txt"]}
  - id: timeout
    match: {command: timeout gtimeout}
    effect: safe
    scope: {runs: command, skip: 1, flag_args: -k -s --kill-after --signal}
    examples: ["timeout -k 1 5 rm -rf dist => destructive dist"]
  - id: nice
    match: {command: nice ionice stdbuf unbuffer chronic busybox toybox eatmydata fakeroot}
    effect: safe
    scope: {runs: command, flag_args: -n -c -i -o -e --adjustment --class --classdata --input --output --error}
    examples: ["nice -n 5 rm a.txt => destructive a.txt", "busybox rm a.txt => destructive a.txt", "stdbuf --output L rm a.txt => destructive a.txt"]
  - id: arch
    match: {command: arch}
    effect: safe
    scope: {runs: command, single_dash: true, flag_args: -arch -d -e}
    examples: [arch, "arch -x86_64 rm a.txt => destructive a.txt"]
  - id: setarch
    match: {command: setarch}
    effect: unknown
    scope: {runs: command, skip: 1}
    examples: ["setarch x86_64 -R rm a.txt => a.txt"]
  - id: caffeinate
    match: {command: caffeinate}
    effect: safe
    scope: {runs: command, flag_args: -t -w}
    examples: ["caffeinate -i rm a.txt => destructive a.txt"]
  - id: taskset
    match: {command: taskset chrt}
    effect: safe
    scope: {runs: command, skip: 1}
    examples: ["taskset -c 0 rm a.txt => destructive a.txt"]
  - id: time
    match: {command: time gtime}
    effect: safe
    scope: {runs: command, flag_args: -f --format, path_flags: -o --output}
    examples: ["/usr/bin/time -o out rm a.txt => destructive out a.txt"]
  - id: nohup
    match: {command: nohup setsid daemonize}
    effect: safe
    scope: {runs: command, detaches: true}
    examples: ["nohup rm a.txt => destructive a.txt"]
  - id: flock
    match: {command: flock}
    effect: mutating
    scope: {runs: command, skip: 1, flag_args: -w -E --timeout, line_flags: -c --command}
    examples: ["flock lock rm a.txt => destructive a.txt lock", "flock lock -c 'rm a.txt' => destructive a.txt lock"]
  - id: watch
    match: {command: watch}
    effect: safe
    scope: {runs: line, flag_args: -n --interval}
    examples: [watch -n 1 ls, "watch 'rm a.txt' => destructive a.txt"]
  - id: xargs
    match: {command: xargs gxargs}
    effect: safe
    scope: {reader: xargs, flags_first: true, flag_args: -I -J -n -L -P -s -d -a -E -R -S --max-args --max-chars --max-procs --process-slot-var --delimiter --arg-file, attached_flags: -i -l -e}
    examples: [xargs grep x, "echo a.txt | xargs rm -f => destructive a.txt", "ls src | xargs -I{} mv src/{} dist => destructive src/main.c dist/main.c"]
  - id: parallel
    match: {command: parallel}
    effect: unknown
    scope: {reader: parallel, flags_first: true, flag_args: -j -n -N -P --jobs}
    examples: ["parallel rm ::: a.txt b.txt => a.txt b.txt"]
  - id: tracer
    match: {command: strace ltrace valgrind xvfb-run prlimit unshare systemd-run dotenv env-cmd chpst rlwrap}
    effect: unknown
    scope: {runs: command, flag_args: -e -s -p -u, path_flags: -o}
    examples: ["strace -f -o out rm a.txt => out a.txt"]
  - id: script
    match: {command: script}
    effect: unknown
    scope: {line_flags: -c --command, paths: positional-first}
    examples: ["script -qc 'rm a.txt' /dev/null => a.txt"]
  - id: concurrently
    match: {command: hyperfine concurrently}
    effect: unknown
    scope: {reader: shell-lines, line_flags: --prepare --cleanup --setup}
    examples: ["hyperfine --prepare 'rm a.txt' true => a.txt", "concurrently 'rm a.txt' 'cd src && rm main.c' => a.txt src/main.c"]
  - id: package-runner
    match: {command: npx bunx pnpx uvx}
    effect: unknown
    reason: It runs a package's code, which it may first download.
    scope: {runs: command, flag_args: -p --package --from --with --python, line_flags: -c --call}
    examples: ["npx -y rimraf@5 dist => dist", "npx prisma migrate reset --force => irreversible project"]
  - id: environment-runner
    match: {command: mise rtx asdf nix-shell devbox pixi hatch pipenv pdm rye}
    effect: unknown
    scope: {line_flags: --run --command}
    examples: [mise install]
    cases:
      - {match: {subcommand: exec|x|run}, effect: unknown, scope: {runs: command}, examples: ["mise exec -- rm a.txt => a.txt"]}
  - id: direnv
    match: {command: direnv}
    effect: unknown
    examples: [direnv allow]
    cases:
      - {match: {subcommand: exec}, effect: unknown, scope: {runs: command, skip: 1}, examples: ["direnv exec . rm a.txt => a.txt"]}
  - id: at
    match: {command: at batch}
    effect: unknown
    scope: {reader: shell-input, detaches: true}
    examples: ["echo 'rm a.txt' | at now => a.txt"]
  - id: screen
    match: {command: screen}
    effect: unknown
    scope: {detaches: true, flag_args: -S -c -p -t}
    examples: [screen -r job]
    cases:
      - {match: {flags_any: -m}, effect: unknown, scope: {runs: command, detaches: true}, examples: ["screen -dmS job rm a.txt => a.txt"]}
  - id: terminal-multiplexer
    match: {command: tmux pm2}
    effect: unknown
    scope: {reader: shell-lines, detaches: true}
    examples: [tmux new -d make, "tmux send-keys -t job 'rm a.txt' Enter => a.txt"]
    cases:
      - {match: {subcommand: ls|list|list-*|has-session|capture-pane|status, max_operands: 1}, effect: safe, examples: [tmux list-sessions]}
  - id: ssh
    match: {command: ssh}
    effect: externalizing
    reason: It runs a command on another machine.
    scope: {runs: remote-line, skip: 1, flag_args: -p -i -o -F -J -l -L -R -D -b -c -S -W, path_flags: -E}
    examples: [ssh -p 22 host uptime, "ssh host 'rm -rf /srv/app' => irreversible", "ssh host <<< 'rm -rf /srv/app' => irreversible"]
  - id: file-transfer
    match: {command: sftp ftp lftp}
    effect: unknown
    scope: {script_flags: -b -f}
    examples: [sftp host]
    cases:
      - {match: {text_any: rm rmdir mrm delete mdelete}, effect: irreversible, reason: It deletes files on another machine., scope: {project: true}, examples: ["sftp host <<< 'rm x' => project", "lftp -e 'mirror -R --delete' host => project"]}
      - {match: {text_any: put mput}, effect: externalizing, reason: It overwrites files on another machine., scope: {project: true}, examples: ["echo 'put a.txt' | sftp host => project"]}
  - id: sshpass
    match: {command: sshpass}
    effect: safe
    scope: {runs: command, flag_args: -p -f -d -P}
    examples: ["sshpass -f key ssh host ls => externalizing"]
  - id: python
    match: {command: python pypy py ipython}
    effect: unknown
    scope: {reader: interpreter, flag_args: -c -m -W -X}
    examples: [python3 -c 1, "python3.12 -m black a.txt => a.txt", "python manage.py flush => irreversible project"]
    cases:
      - &version {match: {flags_any: --version, max_operands: 0}, effect: safe, scope: {known_flags: --version}, examples: [python3 --version]}
  - id: node
    match: {command: node nodejs tsx ts-node php lua Rscript julia osascript pwsh}
    effect: unknown
    scope: {reader: interpreter, flag_args: -e -c --eval --require --import}
    examples: [node app.js, "php artisan migrate:fresh => irreversible project"]
    cases: [*version]
  - id: perl
    match: {command: perl ruby}
    effect: unknown
    scope: {reader: interpreter, flag_args: -e -E -I, attached_flags: -i -M -m -F -r}
    examples: ["perl -pi.bak -e s/a/b/ a.txt => a.txt a.txt.bak", "perl -0777 -i -pe s/a/b/ a.txt => a.txt"]
    cases: [*version]
