# git, by subcommand. The options before the subcommand are taken off first.
rules:
  - id: git
    match: {command: git}
    effect: unknown
    reason: It is an alias or a subcommand of git that no rule describes.
    scope: {reader: git, repository: true}
    examples: ["git nuke => repository"]
    cases:
      - {id: git.version, match: {flags_any: --version, max_operands: 0}, effect: safe, examples: [git --version]}
      - id: git.log
        match: {subcommand: log|show|diff|diff-tree|diff-index|diff-files|whatchanged|range-diff|shortlog|blame|annotate|rev-list}
        effect: safe
        scope: {flag_args: -S -G -L -n --grep --author --since --until, path_flags: --output}
        examples: [git --no-pager log --oneline -5, git -c color.ui=never diff, "git diff --output=a.txt => destructive a.txt", "git -c core.pager=./x log => unknown project"]
        cases:
          - {id: git.external-diff, match: {flags_any: --ext-diff}, effect: unknown, examples: [git diff --ext-diff]}
      - id: git.inspect
        match: {subcommand: status|rev-parse|ls-files|ls-tree|cat-file|describe|merge-base|name-rev|show-ref|show-branch|for-each-ref|count-objects|check-ignore|check-attr|check-ref-format|cherry|verify-commit|verify-tag|verify-pack|var|version|patch-id|stripspace}
        effect: safe
        examples: [git status -sb, git -C src rev-parse HEAD]
      - id: git.grep
        match: {subcommand: grep|ls-remote|fsck, flags_none: -O --open-files-in-pager --upload-pack --exec --lost-found}
        effect: safe
        scope: {flag_args: -e}
        examples: [git grep -n x, git ls-remote origin]
      - {id: git.hash-object, match: {subcommand: hash-object, flags_none: -w}, effect: safe, examples: [git hash-object a.txt]}
      - {id: git.preview, match: {subcommand: add|rm|mv|clean|prune, flags_any: -n --dry-run}, effect: safe, scope: {flag_args: -e --exclude}, examples: [git clean -ndx, "git clean -n --no-dry-run -f a.txt => destructive a.txt", "git clean --dry-run --no-dry -f a.txt => destructive a.txt", "git clean -f --exclude -n a.txt => destructive a.txt"]}
      - {id: git.edit-index, match: {subcommand: add, flags_any: -e --edit}, effect: unknown, scope: &repository {repository: true}, examples: ["git add -e => repository"]}
      - {id: git.add, match: {subcommand: add|stage|write-tree|commit-tree|hash-object|mktree|mktag|pack-refs|merge-tree}, effect: mutating, scope: *repository, examples: ["git add -A => repository"]}
      - id: git.commit
        match: {subcommand: commit}
        effect: mutating
        scope: {repository: true, flag_args: -m -F -C -c -t --message --file --author --date --fixup --squash --trailer}
        examples: ["git commit -am '--amend' => repository"]
        cases:
          - {id: git.amend, match: {flags_any: --amend}, effect: destructive, reason: It replaces the last commit., scope: *repository, examples: ["git commit --amend --no-edit => repository"]}
      - id: git.branch
        match: {subcommand: branch}
        effect: mutating
        scope: {repository: true, flag_args: -u --sort --format --points-at}
        examples: ["git branch topic => repository"]
        cases:
          - {id: git.branch-delete, match: {flags_any: -d -D -m -M -C -f --delete --delete-merged --prune-merged --move --force}, effect: destructive, reason: It removes or moves a branch., scope: *repository, examples: ["git branch -D topic => repository", "git branch --delete-merged => repository"]}
          - {id: git.branch-list, match: {flags_any: -l -a -r --list --all --remotes --contains --no-contains --merged --no-merged --show-current, flags_none: &branch-writes -u -c --copy --set-upstream-to --unset-upstream --edit-description}, effect: safe, scope: &lists {known_flags: -a -r -l -v -q -i --list --all --remotes --contains --no-contains --merged --no-merged --show-current --verbose --color --no-color --column --no-column --abbrev --no-abbrev --ignore-case --omit-empty}, examples: [git branch -a --list 'x/*']}
          - {id: git.branch-list, match: {max_operands: 0, flags_none: *branch-writes}, effect: safe, scope: *lists, examples: [git branch -vv, "git branch --some-new-flag => unknown"]}
      - id: git.tag
        match: {subcommand: tag}
        effect: mutating
        scope: {repository: true, flag_args: -m -F -u --message --sort --format}
        examples: ["git tag -a v1 -m one => repository"]
        cases:
          - {id: git.tag-delete, match: {flags_any: -d -f --delete --force}, effect: destructive, scope: *repository, examples: ["git tag -d v1 => repository"]}
          - {id: git.tag-list, match: {flags_any: -l -n --list --contains --points-at --merged}, effect: safe, examples: [git tag -l 'v*']}
          - {id: git.tag-list, match: {max_operands: 0}, effect: safe, examples: [git tag]}
      - {id: git.stash-list, match: {subcommand: stash list|show}, effect: safe, scope: {path_flags: --output}, examples: [git stash list, "git stash -m list => destructive project repository"]}
      - {id: git.stash-drop, match: {subcommand: stash drop|clear|store|create}, effect: destructive, scope: *repository, examples: ["git stash drop => repository"]}
      - {id: git.stash, match: {subcommand: stash}, effect: destructive, reason: It rewrites the work tree., scope: {project: true, repository: true, flag_args: -m --message}, examples: ["git stash -u => project repository", "git stash --all => . project repository"]}
      - id: git.reset
        match: {subcommand: reset}
        effect: destructive
        reason: It moves the branch or rewrites the index.
        scope: *repository
        examples: ["git reset HEAD~1 => repository"]
        cases:
          - {id: git.reset-hard, match: {flags_any: --hard --merge --keep}, effect: destructive, reason: It discards changes in the work tree., scope: &tree {project: true, repository: true}, examples: ["git reset --hard => project repository"]}
      - {id: git.new-branch, match: {subcommand: checkout|switch, flags_any: -b -c --create, flags_none: -f --force --discard-changes -m --merge --orphan -p --patch --pathspec-from-file, max_operands: 0}, effect: mutating, scope: {repository: true, flag_args: -b -c -B -C --create}, examples: ["git checkout -b topic => repository", "git checkout -bnew feat => destructive project repository", "git switch --create=x feat => destructive project repository", "git checkout -Bbig => destructive project repository", "git switch --conflict=diff3 feat => destructive project repository"]}
      - {id: git.unstage, match: {subcommand: restore, flags_any: -S --staged, flags_none: -W --worktree --no-staged}, effect: destructive, scope: {repository: true, flag_args: -s --source}, examples: ["git restore --staged a.txt => repository", "git restore -sSTABLE a.txt => project repository"]}
      - {id: git.untrack, match: {subcommand: rm, flags_any: --cached, flags_none: --no-cached}, effect: destructive, scope: *repository, examples: ["git rm -r --cached dist => repository", "git rm --cached --no-cached a.txt => a.txt repository"]}
      - {id: git.clean, match: {subcommand: clean}, effect: destructive, reason: It removes files that git does not track., scope: {flag_args: -e --exclude}, examples: ["git clean -fd src => src", "git -C dist clean -fdx => dist"]}
      - {id: git.rm, match: {subcommand: rm}, effect: destructive, reason: It removes files that git tracks., scope: *repository, examples: ["git rm a.txt => a.txt repository", "git rm src/main.c => src src/main.c repository", "git rm '*.c' => project repository"]}
      - {id: git.apply-check, match: {subcommand: apply, flags_any: --check --stat --numstat --summary, flags_none: --apply}, effect: safe, scope: {path_flags: --build-fake-ancestor}, examples: [git apply --check x.diff]}
      - {id: git.runs-commands, match: {subcommand: rebase|pull|fetch|clone|push, flags_any: -x --exec --upload-pack --receive-pack}, effect: unknown, scope: {repository: true, line_flags: -x --exec}, examples: ["git rebase -x 'rm a.txt' main => a.txt repository"]}
      - {id: git.bisect-run, match: {subcommand: bisect|submodule run|foreach}, effect: unknown, scope: *repository, examples: ["git bisect run make => repository"]}
      - {id: git.submodule-status, match: {subcommand: submodule|bisect|sparse-checkout status|summary|log|list}, effect: safe, examples: [git submodule status]}
      - {id: git.export, match: {subcommand: checkout-index, flags_any: --prefix}, effect: destructive, scope: {path_flags: --prefix, project: true}, examples: ["git checkout-index -a --prefix=out/ => out project"]}
      - id: git.work-tree
        match: {subcommand: checkout|switch|restore|merge|rebase|cherry-pick|revert|pull|am|apply|mv|bisect|submodule|sparse-checkout|read-tree|checkout-index|rerere}
        effect: destructive
        reason: It rewrites the work tree.
        scope: {project: true, repository: true, flag_args: --message, path_flags: --directory}
        examples: ["git checkout main -- . => project repository", "git apply --unsafe-paths --directory=../ext x => ../ext project repository", "git pull --rebase => project repository"]
      - {id: git.fetch, match: {subcommand: fetch}, effect: mutating, scope: *repository, examples: ["git fetch --all => repository"]}
      - id: git.push
        match: {subcommand: push}
        effect: externalizing
        reason: It publishes commits, which undo cannot take back from the remote.
        scope: {repository: true, flag_args: -o --push-option}
        examples: ["git push -u origin main => repository"]
        cases:
          - {id: git.push-preview, match: {flags_any: -n --dry-run}, effect: safe, examples: [git push --dry-run --force, "git push -n --no-dry-run -f => irreversible repository"]}
          - {id: git.push-force, match: {flags_any: -f -d --force --force-with-lease --delete --mirror --prune}, effect: irreversible, reason: &forced It overwrites or deletes history on the remote., scope: *repository, examples: ["git push --force origin main => repository"]}
          - {id: git.push-force, match: {args_any: ["+*", ":?*"]}, effect: irreversible, reason: *forced, scope: *repository, examples: ["git push origin :topic => repository", "git push origin +main => repository"]}
      - {id: git.clone, match: {subcommand: clone}, effect: mutating, scope: {flag_args: -b -o -c -j --branch --origin --depth --filter --reference --config --jobs, path_flags: --separate-git-dir}, examples: ["git clone --depth 1 https://example.com/x.git => x", "git clone host:x.git new => new"]}
      - {id: git.init, match: {subcommand: init}, effect: mutating, scope: {flag_args: -b --initial-branch --template, path_flags: --separate-git-dir}, examples: ["git init -b main new => new/.git"]}
      - {id: git.worktree-list, match: {subcommand: worktree list}, effect: safe, examples: [git worktree list]}
      - {id: git.worktree-add, match: {subcommand: worktree add}, effect: mutating, scope: {repository: true, paths: positional-first, flag_args: -b -B --reason}, examples: ["git worktree add -b topic new main => new repository"]}
      - {id: git.worktree-remove, match: {subcommand: worktree remove|move}, effect: destructive, scope: {repository: true, paths: positional}, examples: ["git worktree remove --force src => src repository"]}
      - {id: git.remote-list, match: {subcommand: remote|reflog|notes|submodule, max_operands: 0}, effect: safe, scope: &output {path_flags: --output}, examples: [git remote -v, git reflog, "git reflog --output=a.txt => destructive a.txt"]}
      - {id: git.remote-show, match: {subcommand: remote|reflog|notes show|get-url|list|exists}, effect: safe, scope: *output, examples: [git remote get-url origin, "git reflog show --output a.txt => destructive a.txt"]}
      - {id: git.expire, match: {subcommand: reflog expire|delete|drop|write}, effect: destructive, reason: It drops history from the repository., scope: *repository, examples: ["git reflog expire --all => repository", "git reflog write HEAD a b c => repository"]}
      - {id: git.reflog, match: {subcommand: reflog}, effect: safe, scope: *output, examples: [git reflog main]}
      - {id: git.symbolic-ref, match: {subcommand: symbolic-ref, max_operands: 1, flags_none: -d --delete}, effect: safe, examples: [git symbolic-ref --short HEAD]}
      - id: git.config
        match: {subcommand: config}
        effect: destructive
        scope: {repository: true, flag_args: -f --file --type --default}
        examples: ["git config user.name me => repository"]
        cases:
          - {id: git.config-read, match: {flags_any: -l --list --get --get-all --get-regexp}, effect: safe, examples: [git config --global --list]}
          - {id: git.config-read, match: {subcommand: get|list}, effect: safe, examples: [git config get user.name]}
          - {id: git.config-edit, match: {args_any: -e --edit edit}, effect: unknown, scope: *repository, examples: ["git config -e => repository"]}
          - {id: git.config-read, match: {max_operands: 1, flags_none: --unset --unset-all --remove-section}, effect: safe, examples: [git config user.name]}
          - {id: git.config-global, match: {flags_any: --global}, effect: destructive, scope: {also: "~/.gitconfig ~/.config/git/confi? $XDG_CONFIG_HOME/git/confi? $GIT_CONFIG_GLOBAL"}, examples: ["git config --global user.name me => ~/.gitconfig"]}
          - {id: git.config-system, match: {flags_any: --system}, effect: destructive, scope: {also: /etc/gitconfig}, examples: ["git config --system a.b c => /etc/gitconfig"]}
          - {id: git.config-file, match: {flags_any: -f --file}, effect: destructive, scope: {path_flags: -f --file}, examples: ["git config -f a.txt a.b c => a.txt"]}
      - {id: git.refs, match: {subcommand: remote|notes|worktree|update-ref|symbolic-ref|update-index|replace|gc|prune|repack|maintenance}, effect: destructive, reason: It changes the repository's own records., scope: *repository, examples: ["git gc --prune=now => repository", "git remote remove origin => repository"]}
      - {id: git.archive, match: {subcommand: archive, flags_none: --exec}, effect: safe, scope: {path_flags: -o --output}, examples: [git archive HEAD, "git archive -o x.tar HEAD => destructive x.tar"]}
      - {id: git.bundle, match: {subcommand: bundle create}, effect: destructive, scope: {paths: positional-first}, examples: ["git bundle create x.bundle --all => x.bundle"]}
      - {id: git.format-patch, match: {subcommand: format-patch}, effect: destructive, scope: {project: true, path_flags: -o --output-directory --output}, examples: ["git format-patch -1 -o out => out project"]}
      - {id: git.send-email, match: {subcommand: send-email}, effect: externalizing, reason: It sends mail., examples: [git send-email x.patch]}
  - id: gh
    match: {command: gh glab}
    effect: unknown
    scope: {service: true, flag_args: -R -b -t -q -m -B -H -l -a --repo --body --title --jq --json --template --message --body-file --notes --label --search}
    examples: [gh extension install x]
    cases:
      - {id: gh.version, match: {flags_any: --version --help}, effect: safe, examples: [gh --version]}
      - id: gh.api
        match: {subcommand: api}
        effect: safe
        scope: {flag_args: -X -f -F --method --field --raw-field --input --header}
        examples: [gh api repos/o/r/pulls --jq length]
        cases:
          - {id: gh.api-delete, match: {args_any: DELETE -XDELETE --method=DELETE delete -Xdelete --method=delete}, effect: irreversible, reason: It deletes something on the code host., examples: [gh api -X DELETE repos/o/r]}
          - {id: gh.api, match: {args_any: GET -XGET --method=GET}, effect: safe, examples: [gh api -X GET search/issues -f q=x]}
          - {id: gh.graphql-write, match: {subcommand: graphql, text_any: mutation}, effect: externalizing, reason: &host It changes something on the code host., examples: ["gh api graphql -f query='mutation {x}'"]}
          - {id: gh.graphql, match: {subcommand: graphql, flags_none: --input, args_any: ["query=[!@]*"]}, effect: safe, examples: ["gh api graphql -f query='{viewer{login}}'"]}
          - {id: gh.api-write, match: {flags_any: -X -f -F --method --field --raw-field --input}, effect: externalizing, reason: *host, examples: [gh api repos/o/r/issues -f title=x]}
      - {id: gh.view, match: {subcommand: "pr|mr|issue|repo|run|workflow|release|gist|label|secret|variable|auth|project|cache|ruleset|ci|config|extension|alias list|ls|view|status|diff|checks|watch|token|get"}, effect: safe, examples: [gh pr view 12 --json title, gh auth status]}
      - {id: gh.search, match: {subcommand: search|status|version}, effect: safe, examples: [gh search code x]}
      - {id: gh.sync-force, match: {subcommand: repo sync, flags_any: --force, args_any: ["*/*"]}, effect: irreversible, reason: *forced, scope: *tree, examples: ["gh repo sync o/r --force => project repository"]}
      - {id: gh.checkout, match: {subcommand: pr|mr|repo checkout|sync}, effect: destructive, scope: *tree, examples: ["gh pr checkout 12 => project repository"]}
      - {id: gh.download, match: {subcommand: run|release|repo|gist download|clone}, effect: unknown, scope: {path_flags: -D -O --dir --output}, examples: ["gh run download 1 -D out => out"]}
      - {id: gh.merge, match: {subcommand: pr|mr merge}, effect: irreversible, reason: It merges a pull request on the code host., scope: *tree, examples: ["gh pr merge 12 --squash => project repository"]}
      - {id: gh.close, match: {subcommand: pr|mr close, flags_any: -d --delete-branch}, effect: irreversible, reason: &host-delete It deletes something on the code host., scope: *tree, examples: ["gh pr close 12 -d => project repository"]}
      - {id: gh.delete, match: {subcommand: "* delete|delete-asset|remove"}, effect: irreversible, reason: *host-delete, examples: [gh repo delete o/r --yes, gh release delete v1]}
      - {id: gh.repo-create, match: {subcommand: repo create|fork|rename}, effect: externalizing, reason: *host, scope: *tree, examples: ["gh repo create x --source . => project repository"]}
      - {id: gh.write, match: {subcommand: "pr|mr|issue|repo|run|workflow|release|gist|label|secret|variable|project create|edit|update|comment|note|review|close|reopen|ready|lock|rerun|cancel|run|enable|disable|upload|set|archive|transfer|update-branch"}, effect: externalizing, reason: *host, examples: [gh pr create --title x --body y, gh workflow run ci]}
  - id: other-version-control
    match: {command: hg svn jj}
    effect: unknown
    scope: {dir_flags: -R --cwd --repository}
    examples: [hg update -C]
    cases:
      - {match: {args_any: ["*://*"]}, effect: unknown, scope: {service: true}, examples: ["svn ls https://example.com/x", "svn rm https://example.com/x => irreversible project"]}
      - {match: {subcommand: purge}, effect: destructive, scope: {also: .}, examples: ["hg purge --all => ."]}
