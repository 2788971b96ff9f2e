# Package managers and build tools. Builds and installs run project code, so they are opaque, and
# they name no build folder. Cleaning does.
rules:
  - id: npm
    match: {command: npm pnpm yarn bun}
    effect: unknown
    reason: It runs scripts of the project or of its packages.
    scope: {reader: package, dir_flags: --prefix -C --dir --cwd, flag_args: --filter -F --workspace --registry --tag}
    examples: [npm install, npm run build, "npm run clean => dist", "yarn clean => dist", "pnpm prisma migrate reset => irreversible project"]
    cases:
      - &version {match: {flags_any: --version -v -V, max_operands: 0}, effect: safe, scope: {known_flags: --version -v -V}, examples: [npm --version]}
      - {match: {subcommand: ls|list|ll|view|info|outdated|why|explain|root|prefix|bin|whoami|search|ping|audit, flags_none: --fix, args_none: fix}, effect: safe, examples: [npm ls --depth=0, npm audit, "npm --loglevel info ci => unknown"]}
      - {match: {subcommand: config get|list}, effect: safe, examples: [npm config get registry]}
      - {match: {subcommand: config set|delete}, effect: unknown, scope: {also: ~/.npmrc}, examples: ["npm config set a b => ~/.npmrc"]}
      - {match: {subcommand: exec|dlx|x}, effect: unknown, scope: {runs: command, flag_args: -p --package}, examples: ["pnpm exec rimraf dist => dist"]}
      - {match: {subcommand: publish|unpublish|deprecate, flags_none: --dry-run}, effect: irreversible, reason: &published It changes what a package registry has published., scope: {project: true}, examples: ["npm publish => project"]}
      - {match: {subcommand: owner|dist-tag|access|team|token|org|hook}, effect: unknown, scope: {service: true}, examples: [npm owner ls x, "npm owner rm me x => irreversible project"]}
      - {match: {subcommand: create|init}, effect: unknown, scope: &scaffold {paths: positional, skip: 1, access: sources, flag_args: --template -t}, examples: ["npm create vite new => new"]}
      - {match: {flags_any: -g --global}, effect: unknown, reason: &global It changes packages that are installed outside the project., examples: [npm install -g x]}
  - id: deno
    match: {command: deno}
    effect: unknown
    examples: [deno run main.ts]
    cases:
      - {match: {subcommand: fmt}, effect: unknown, scope: &sources {paths: positional, access: sources, only_existing: true, default_path: .}, examples: ["deno fmt src => src"]}
  - id: pip
    match: {command: pip pipx}
    effect: unknown
    reason: It runs build scripts, and changes packages that may lie outside the project.
    scope: {path_flags: --target --log}
    examples: [pip install -e ., "pip3 install --target out x => out"]
    cases:
      - *version
      - {match: {subcommand: list|show|freeze|check|index|inspect}, effect: safe, examples: [pip show requests]}
  - id: uv
    match: {command: uv}
    effect: unknown
    reason: It runs code of the project or of its packages.
    scope: {dir_flags: --directory, flag_args: -p --python --project --with --extra --group --package --env-file --from --index --with-requirements}
    examples: [uv sync]
    cases:
      - *version
      - {match: {subcommand: run}, effect: unknown, scope: &run {runs: command}, examples: ["uv run --with x rm a.txt => a.txt", "uv run alembic downgrade base => irreversible project"]}
      - {match: {subcommand: tool run}, effect: unknown, scope: *run, examples: ["uv tool run black a.txt => a.txt"]}
      - {match: {subcommand: pip|python|tool list|show|freeze|tree|find|dir}, effect: safe, examples: [uv pip list]}
      - {match: {subcommand: venv}, effect: unknown, scope: {paths: positional-first, only_existing: true}, examples: ["uv venv dist => dist"]}
      - {match: {subcommand: init}, effect: unknown, scope: &new {paths: positional-first, access: sources}, examples: ["uv init new => new"]}
      - &publish {match: {subcommand: publish|upload|yank|push, flags_none: --dry-run}, effect: irreversible, reason: *published, scope: {project: true}, examples: ["uv publish => project"]}
  - id: poetry
    match: {command: poetry flit twine gem}
    effect: unknown
    scope: {dir_flags: -C --directory}
    examples: [poetry install]
    cases:
      - *publish
      - {match: {subcommand: run}, effect: unknown, scope: *run, examples: ["poetry run rm a.txt => a.txt"]}
      - {match: {subcommand: new}, effect: unknown, scope: *new, examples: ["poetry new new => new"]}
  - id: venv
    match: {command: venv virtualenv}
    effect: unknown
    examples: [virtualenv .venv]
    cases:
      - {match: {flags_any: --clear}, effect: unknown, scope: {paths: positional}, examples: ["python -m venv --clear dist => dist"]}
  - id: conda
    match: {command: conda mamba micromamba}
    effect: unknown
    scope: {flag_args: -n -p --name --prefix}
    examples: [conda install numpy]
    cases:
      - {match: {subcommand: list|info|search}, effect: safe, examples: [conda list]}
      - {match: {subcommand: run}, effect: unknown, scope: *run, examples: ["conda run -n x rm a.txt => a.txt"]}
      - {match: {args_any: remove uninstall}, effect: irreversible, reason: &removed It removes installed software that doover does not save., examples: [conda env remove -n x]}
  - id: bundle
    match: {command: bundle composer}
    effect: unknown
    examples: [bundle install]
    cases:
      - {match: {subcommand: exec}, effect: unknown, scope: *run, examples: ["bundle exec rails db:drop => irreversible project"]}
      - {match: {subcommand: create-project}, effect: unknown, scope: *scaffold, examples: ["composer create-project x/y new => new"]}
  - id: cargo
    match: {command: cargo}
    effect: unknown
    reason: It builds or runs the project's code.
    scope: {dir_flags: -C, flag_args: -p -Z --package --manifest-path --features --target --bin --example --profile --name}
    examples: [cargo build --release, cargo test]
    cases:
      - *version
      - *publish
      - {match: {subcommand: version|search|locate-project|help}, effect: safe, examples: [cargo search x]}
      - {match: {subcommand: "+* clean", flags_none: --dry-run}, effect: destructive, reason: &cleans It removes build output., scope: &target {also: ^Cargo.toml/target $CARGO_TARGET_DIR, path_flags: --target-dir}, examples: ["cargo +nightly clean => target"]}
      - {match: {subcommand: clean, flags_none: --dry-run}, effect: destructive, reason: *cleans, scope: *target, examples: ["cargo clean => target", "cargo test clean => unknown"]}
      - {match: {subcommand: owner}, effect: unknown, scope: {service: true}, examples: [cargo owner --list, "cargo owner --remove me => irreversible project"]}
      - {match: {subcommand: new|init}, effect: unknown, scope: *new, examples: ["cargo new --lib new => new"]}
  - id: rustup
    match: {command: rustup nvm fnm pyenv rbenv volta sdk}
    effect: unknown
    reason: *global
    examples: [rustup update]
    cases:
      - *version
      - {match: {subcommand: ls|list|current|versions|which}, effect: safe, examples: [pyenv versions]}
      - {match: {args_any: uninstall remove}, effect: irreversible, reason: *removed, examples: [rustup toolchain uninstall nightly]}
  - id: go
    match: {command: go}
    effect: unknown
    reason: It builds or runs the project's code.
    scope: {single_dash: true, dir_flags: -C, path_flags: -o -coverprofile -cpuprofile -memprofile}
    examples: [go test ./..., "go build -o out . => out"]
    cases:
      - {match: {subcommand: version|doc|help|env, flags_none: -w -u -http}, effect: safe, examples: [go env GOPATH, go doc fmt]}
      - {match: {subcommand: env}, effect: destructive, scope: {also: ~/.config/go/env}, examples: ["go env -w A=1 => ~/.config/go/env"]}
  - id: make
    match: {command: make gmake}
    effect: unknown
    reason: It runs the project's recipes.
    scope: {reader: make, dir_flags: -C --directory, script_flags: -f --file --makefile, attached_flags: -j}
    examples: [make -j4, "make clean => dist"]
  - id: just
    match: {command: just}
    effect: unknown
    reason: It runs the project's recipes.
    scope: {reader: make, dir_flags: -d --working-directory, script_flags: -f --justfile}
    examples: [just test]
  - id: cmake
    match: {command: cmake}
    effect: unknown
    scope: {single_dash: true}
    examples: [cmake -B build]
    cases:
      - {match: {flags_any: -E, subcommand: rm|remove|remove_directory}, effect: destructive, scope: {paths: positional, access: unlink}, examples: ["cmake -E rm -rf dist => dist"]}
  - id: gradle
    match: {command: gradle gradlew}
    effect: unknown
    examples: [gradle test]
    cases:
      - {match: {last_operand: clean}, effect: unknown, scope: {also: ["buil?", "*/buil?"]}, examples: [gradle clean]}
      - {match: {args_any: publish flywayClean}, effect: irreversible, reason: It publishes a package or empties a database., scope: {project: true}, examples: ["gradle publish => project"]}
  - id: maven
    match: {command: mvn mvnw sbt lein}
    effect: unknown
    examples: [mvn clean verify]
    cases:
      - {match: {last_operand: clean}, effect: unknown, scope: {also: [target, "*/targe?"]}, examples: ["mvn clean => target"]}
      - {match: {args_any: deploy publish}, effect: irreversible, reason: *published, scope: {project: true}, examples: ["mvn deploy => project"]}
  - id: dotnet
    match: {command: dotnet}
    effect: unknown
    examples: [dotnet build]
    cases:
      - {match: {subcommand: ef database drop|update}, effect: irreversible, reason: It changes or drops a database., scope: {project: true}, examples: ["dotnet ef database drop => project"]}
      - {match: {subcommand: nuget push|delete}, effect: irreversible, reason: *published, examples: [dotnet nuget push x.nupkg]}
      - {match: {subcommand: new}, effect: unknown, scope: {path_flags: -o --output}, examples: ["dotnet new console -o new => new"]}
  - id: swift
    match: {command: swift}
    effect: unknown
    scope: {dir_flags: --package-path}
    examples: [swift build]
    cases:
      - *version
      - {match: {subcommand: package clean|reset}, effect: unknown, scope: {also: ^Package.swift/.build}, examples: ["swift package clean => .build"]}
  - id: flutter
    match: {command: flutter dart}
    effect: unknown
    examples: [flutter test]
    cases:
      - {match: {subcommand: clean}, effect: unknown, scope: {also: build .dart_tool}, examples: ["flutter clean => build .dart_tool"]}
      - {match: {subcommand: create}, effect: unknown, scope: *new, examples: ["flutter create new => new"]}
  - id: compiler
    match: {command: cc gcc g++ c++ clang clang++ rustc swiftc ld as nasm}
    effect: unknown
    scope: {single_dash: true, path_flags: -o}
    examples: ["gcc -O2 -o out src/main.c => out"]
    cases: [*version]
  - id: homebrew
    match: {command: brew port mas}
    effect: externalizing
    reason: &system It changes software that is installed on this machine.
    examples: [brew install jq]
    cases:
      - {match: {subcommand: list|ls|info|search|outdated|deps|leaves|config|doctor|uses|desc}, effect: safe, examples: [brew list]}
      - {match: {flags_any: --prefix --version, max_operands: 1, args_none: install uninstall upgrade cleanup update autoremove}, effect: safe, examples: [brew --prefix]}
      - {match: {subcommand: uninstall|remove|rm|autoremove|cleanup}, effect: irreversible, reason: *removed, examples: [brew uninstall jq]}
      - {match: {subcommand: bundle|sh|ruby|create|unpack}, effect: unknown, examples: [brew bundle dump]}
  - id: system-packages
    match: {command: apt apt-get aptitude dnf yum zypper apk snap flatpak}
    effect: externalizing
    reason: *system
    scope: {flag_args: -o -t}
    examples: [apt-get install -y jq]
    cases:
      - {match: {subcommand: list|show|search|info|policy}, effect: safe, examples: [apt list --installed]}
      - {match: {subcommand: remove|purge|autoremove|erase|del|uninstall}, effect: irreversible, reason: *removed, examples: [apt purge postgresql]}
      - {match: {subcommand: download|source}, effect: unknown, examples: [apt-get source jq]}
  - id: dpkg
    match: {command: dpkg}
    effect: unknown
    reason: *system
    examples: [dpkg -i x.deb]
    cases:
      - {match: {flags_any: -l -L -s -S --list --listfiles --status --print-architecture}, effect: safe, examples: [dpkg -l]}
      - {match: {flags_any: -r -P --remove --purge}, effect: irreversible, reason: *removed, examples: [dpkg -P x]}
  - id: pacman
    match: {command: pacman yay paru}
    effect: externalizing
    reason: *system
    examples: [pacman -S jq]
    cases:
      - {match: {flags_any: -Q}, effect: safe, examples: [pacman -Qi jq]}
      - {match: {flags_any: -R}, effect: irreversible, reason: *removed, examples: [pacman -Rns jq]}
  - id: scaffolder
    match: {command: create-next-app create-react-app create-vite create-astro create-vue create-expo-app degit cookiecutter copier}
    effect: unknown
    reason: It writes a new project over whatever is in its folder.
    scope: {paths: positional-last, access: sources, flag_args: -t -e --template --example --import-alias, path_flags: -o --output-dir}
    examples: ["npx create-vite src --template vue => src"]
  - id: project-tool
    match: {command: bazel bazelisk buck buck2 ninja meson scons xcodebuild ant task mage invoke nx turbo lerna rush ng nest vite webpack rollup esbuild parcel next nuxt astro expo react-native storybook tailwindcss tsc babel terser postcss hugo jekyll mkdocs pod carthage cabal stack opam dune nimble zig luarocks cpanm conan vcpkg pip-compile pip-sync maturin mypy pyright pylint flake8 coverage pre-commit lefthook husky ccache sccache watchman watchexec nodemon entr corepack git-lfs cap ionic svelte-kit wxt repo gclient syncpack jupytext rulesync}
    effect: unknown
    reason: It builds or runs the project's code.
    examples: [nx reset, pod cache clean --all, turbo prune web, cap sync ios]
    cases:
      - {match: {subcommand: trunk}, effect: unknown, scope: {service: true}, examples: [pod trunk me, "pod trunk delete x 1.0 => irreversible project"]}
  - id: workflow-tool
    match: {command: bd gt git-town git-spice}
    effect: unknown
    examples: [gt sync]
  - id: takes-prose
    match: {command: say espeak cowsay figlet toilet banner notify-send logger wall write tldr cheat info howdoi llm aider claude codex gemini fzf gum dialog whiptail zenity}
    effect: unknown
    examples: [tldr rm, "claude -p 'drop table support from the parser'"]
