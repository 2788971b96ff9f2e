# Formatters and linters. Those that load plugins or settings written in code stay opaque.
rules:
  - id: gofmt
    match: {command: gofmt gofumpt goimports shfmt}
    effect: safe
    scope: {single_dash: true, flag_args: -r -i -local, known_flags: -l -d -s -e -ci -bn}
    examples: [gofmt -l .]
    cases:
      - {match: {flags_any: -w --write}, effect: destructive, reason: &rewrites It rewrites source files., scope: &sources {paths: positional, access: sources, only_existing: true, default_path: .}, examples: ["gofmt -s -w a.txt => a.txt", "gofmt -w . => project"]}
  - id: black
    match: {command: black isort}
    effect: destructive
    reason: *rewrites
    scope: {paths: positional, access: sources, only_existing: true, default_path: ., flag_args: -l -t --config --line-length --profile --exclude}
    examples: ["black -l 100 src => src"]
    cases:
      - {match: {flags_any: --check --check-only --diff --version}, effect: safe, examples: [black --check .]}
  - id: ruff
    match: {command: ruff}
    effect: destructive
    reason: It may rewrite source files, and it keeps a cache in the project.
    scope: {paths: positional, access: sources, only_existing: true, project: true, flag_args: --config --select --ignore, path_flags: -o --output-file}
    examples: ["ruff check --fix src => src project", "ruff format => project"]
    cases:
      - {match: {subcommand: version|rule|linter}, effect: safe, examples: [ruff rule E501]}
  - id: in-place-formatter
    match: {command: clang-format yapf}
    effect: safe
    scope: {flag_args: --style --max-line-length, known_flags: -d -r -a -n --diff --recursive --dry-run --Werror --version --check}
    examples: [clang-format --dry-run src/main.c]
    cases:
      - {match: {flags_any: -i --in-place}, effect: destructive, reason: *rewrites, scope: *sources, examples: ["clang-format -i src/main.c => src/main.c"]}
  - id: in-place-by-settings
    match: {command: autoflake autopep8 docformatter}
    effect: destructive
    reason: The project's settings can make it rewrite source files.
    scope: {paths: positional, access: sources, only_existing: true, default_path: ., flag_args: --max-line-length --config --exclude}
    examples: ["autoflake -r src => src", "autopep8 --diff a.txt => a.txt"]
    cases:
      - {match: {flags_any: --version}, effect: safe, examples: [autoflake --version]}
  - id: rustfmt
    match: {command: rustfmt}
    effect: destructive
    reason: It rewrites source files and the modules that they name.
    scope: {paths: positional, access: sources, only_existing: true, project: true}
    examples: ["rustfmt a.txt => a.txt project"]
    cases:
      - {match: {flags_any: --check --version, flags_none: --print-config}, effect: safe, examples: [rustfmt --check a.txt]}
  - id: always-rewrites
    match: {command: stylua swiftformat pyupgrade}
    effect: destructive
    reason: *rewrites
    scope: *sources
    examples: ["stylua src => src"]
  - id: prettier
    match: {command: prettier}
    effect: unknown
    reason: &plugins It loads the project's plugins and settings, which are code.
    examples: [prettier --check .]
    cases:
      - {match: {flags_any: -w --write}, effect: unknown, reason: *plugins, scope: {paths: positional, access: sources, only_existing: true, globs: true}, examples: ["prettier --write 'src/**/*.c' => src/main.c"]}
  - id: linter
    match: {command: eslint stylelint biome oxlint markdownlint standard golangci-lint swiftlint ktlint clang-tidy codespell typos}
    effect: unknown
    reason: *plugins
    examples: [eslint src]
    cases:
      - {match: {flags_any: -w --fix --write --apply --write-changes}, effect: unknown, reason: *rewrites, scope: *sources, examples: ["eslint --fix src => src"]}
  - id: rubocop
    match: {command: rubocop standardrb}
    effect: unknown
    reason: *plugins
    examples: [rubocop]
    cases:
      - {match: {flags_any: -a -A -x --autocorrect --autocorrect-all --fix}, effect: unknown, reason: *rewrites, scope: *sources, examples: ["rubocop -A src => src"]}
  - id: ast-grep
    match: {command: ast-grep comby fastmod}
    effect: unknown
    examples: [ast-grep -p x]
    cases:
      - {match: {flags_any: -U -i --update-all --accept-all}, effect: unknown, reason: *rewrites, scope: *sources, examples: ["ast-grep -p x -r y -U src => src"]}
  - id: shellcheck
    match: {command: shellcheck hadolint yamllint pyflakes}
    effect: safe
    examples: [shellcheck x.sh]
  - id: test-runner
    match: {command: pytest unittest tox nox jest vitest mocha playwright rspec phpunit ctest}
    effect: unknown
    reason: It runs the project's tests, which can do anything.
    scope: {path_flags: --basetemp --junitxml}
    examples: [pytest -x, "pytest --basetemp=src => src"]
  - id: jupyter
    match: {command: jupyter nbstripout}
    effect: unknown
    examples: [jupyter lab]
    cases:
      - {match: {flags_any: --inplace --clear-output}, effect: unknown, scope: *sources, examples: ["jupyter nbconvert --clear-output a.txt => a.txt"]}
