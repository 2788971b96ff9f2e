//! A substitution may fail and give empty text, wherever it stands.

use std::path::Path;

use crate::scratch::Scratch;

#[test]
fn the_reading_in_which_a_substitution_gives_nothing_is_covered() {
    let scratch = Scratch::new();
    for (line, lost) in [
        (
            "W=$(mktemp -d -p /missing); cd ~/ext/$W; rm a.txt",
            "~/ext/a.txt",
        ),
        (r#"d=$(mktemp -d); cd "$d"; rm -r ./*"#, "src"),
        ("cd $(mktemp -d); rm .profile", "~/.profile"),
        ("cd $(git rev-parse --show-toplevel); rm -r ext", "~/ext"),
        ("rm -r ~/ext/`mktemp -u XXXX`", "~/ext"),
        (r#"rm -r "$HOME/ext/$(realpath -e src)""#, "~/ext"),
        (r#"rm "$(tool)$HOME/ext/a.txt""#, "~/ext/a.txt"),
        ("cp a.txt ~/ext/b.txt $(tool)", "~/ext/b.txt"),
        ("echo > ~/.profile$(mktemp -u XXX)", "~/.profile"),
        (
            "for d in ~/ext/$(mktemp -u XXX); do rm -r $d; done",
            "~/ext",
        ),
        (
            "for f in a.txt; do d=$(cut -c1 $f); done; rm \"$d$HOME/ext/b.txt\"",
            "~/ext/b.txt",
        ),
        (
            "ls | while read -r f; do d=$(cut -c1 $f); rm \"$d$HOME/ext/a.txt\"; done",
            "~/ext/a.txt",
        ),
        ("echo ~/ext/$(mktemp -u XXX) | xargs rm -r", "~/ext"),
        ("f() { rm -r ~/ext/$1; }; f $(mktemp -u XXX)", "~/ext"),
        ("sh -c 'rm -r ~/ext/$(mktemp -u XXX)'", "~/ext"),
        (r#"d=$(mktemp -u XXX); rm -r "${d:-$HOME/ext}""#, "~/ext"),
        (
            "t() { mktemp -u XXX; }; rm -r ~/ext/$(t)$(t)$(t)$(t)$(t)$(t)$(t)$(t)",
            "~/ext",
        ),
    ] {
        let saved = scratch.saved(&scratch.risk(line));
        assert!(saved.contains(lost), "{line}: {saved:?}");
    }
}

#[test]
fn a_line_that_checks_for_the_failure_loses_nothing() {
    Scratch::new().check(&[
        (r#"d=$(mktemp -d) && cd "$d" && rm -r ./*"#, ""),
        (r#"d=$(mktemp -d) || exit; cd "$d"; rm -r ./*"#, ""),
        (r#"d=$(mktemp -d); [ -n "$d" ] && cd "$d" && rm -r ./*"#, ""),
        (r#"rm "$(dirname src/main.c)/$(echo one)""#, "src/one"),
    ]);
}

#[test]
fn the_top_of_the_disk_is_covered_only_where_the_failure_can_be_foreseen() {
    let scratch = Scratch::new();
    let reaches_top = |line: &str| {
        let targets = scratch.risk(line).targets;
        let is_top = |path: &Path| path.parent().is_none_or(|above| above == Path::new("/"));
        targets
            .iter()
            .any(|target| is_top(&target.path) && target.path.exists())
    };
    for line in [
        r#"d=$(mktemp -d); rm -rf "$d"/* "$d/" "$d/usr"; tar xf x.tar -C "$d/""#,
        r#"d=$(echo "$(mktemp -d)"); rm -rf "$d"/*"#,
        r#"echo "$(mktemp -d)/" | xargs rm -rf"#,
        r#"rm -rf "$(tool)"/*"#,
    ] {
        assert!(!reaches_top(line), "{line}");
    }
    for line in [
        r#"rm -rf "$(mktemp -d -p /missing)"/*"#,
        r#"rm -rf "$(cat missing)"/*"#,
        r#"d=$(mktemp -d); rm -rf "$d" /usr"#,
    ] {
        assert!(reaches_top(line), "{line}");
    }
    let projects = scratch
        .risk("cd $(git rev-parse --show-toplevel) && tool")
        .projects;
    assert_eq!(projects, [scratch.project]);
}
