//! The scripts that pack a release and install from it.

use super::in_repository;
use crate::support::{Sandbox, has_program};

const TARGETS: &str =
    "x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-apple-darwin aarch64-apple-darwin";
const INSTALLED: &str = "../.local/bin/doover";

/// A sandbox with the archives of a release in `~/the release`. A published package has no scripts.
fn packed() -> Option<Sandbox> {
    if !in_repository(".ci/release").is_dir() || !has_program("sha256sum") {
        return None;
    }
    let sandbox = Sandbox::new();
    let scripts =
        ["package", "finish", "install.sh", "doover.rb"].map(|name| format!(".ci/release/{name}"));
    let texts = [
        "Cargo.toml",
        "README.md",
        "CHANGELOG.md",
        "LICENSE-APACHE",
        "rules/LICENSE-CC0",
    ];
    // The checkout may be closed to the sandbox's user.
    for file in scripts.iter().map(String::as_str).chain(texts) {
        let copy = sandbox.home.join("source").join(file);
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(in_repository(file), copy).unwrap();
    }
    // A script in front of the real binary is much quicker to compress.
    let binary = sandbox.binary.display();
    sandbox.sh(&format!(
        "printf '#!/bin/sh\\nexec \"{binary}\" \"$@\"\\n' > ~/binary
        for target in {TARGETS}; do ~/source/.ci/release/package ~/binary $target ~/'the release'; done
        ~/source/.ci/release/finish ~/'the release'"
    ));
    Some(sandbox)
}

#[test]
fn a_release_installs_from_its_folder_with_completions_and_man_pages() {
    let Some(sandbox) = packed() else { return };
    let said = sandbox.sh("sh ~/'the release'/install.sh");
    assert!(said.contains(env!("CARGO_PKG_VERSION")), "{said}");
    for file in [
        "man/man1/doover.1",
        "man/man1/doover-undo.1",
        "bash-completion/completions/doover",
        "zsh/site-functions/_doover",
        "fish/vendor_completions.d/doover.fish",
    ] {
        let text = sandbox.read(&format!("../.local/share/{file}"));
        assert!(text.unwrap().contains("undo"), "{file}");
    }
    sandbox.sh(&format!(
        "{INSTALLED} run -- rm notes.txt; {INSTALLED} undo"
    ));
    assert!(sandbox.has("notes.txt"));
}

#[test]
fn a_bad_release_leaves_the_installed_binary_alone() {
    let Some(sandbox) = packed() else { return };
    sandbox.sh(&format!("mkdir -p ~/.local/bin; echo old > {INSTALLED}"));
    let unrunnable = format!(
        "for name in {TARGETS}; do
            tar xzf doover-$name.tar.gz; echo 'exit 1' > doover-$name/doover; tar czf doover-$name.tar.gz doover-$name
        done; sha256sum *.gz > SHA256SUMS"
    );
    for (damage, reason) in [
        (
            "for file in *.gz; do echo >> $file; done",
            "does not match its sum",
        ),
        (": > SHA256SUMS", "does not list"),
        ("rm SHA256SUMS", "could not be had"),
        (&unrunnable, "does not run on this system"),
    ] {
        let said = sandbox.sh(&format!(
            "rm -rf ~/bad; cp -R ~/'the release' ~/bad; cd ~/bad; {damage}
            if sh ~/'the release'/install.sh --from ~/bad 2>&1; then exit 1; fi"
        ));
        assert!(said.contains(reason), "{said}");
        assert_eq!(
            sandbox.sh("ls -A ~/.local/bin; cat ~/.local/bin/*"),
            "doover\nold\n"
        );
    }
}

#[test]
fn the_formula_names_each_archive_with_its_sum() {
    let Some(sandbox) = packed() else { return };
    let finish =
        "~/source/.ci/release/finish ~/'the release' https://example.org/v https://example.org";
    sandbox.sh(finish);
    let read = |file| sandbox.read(&format!("../the release/{file}")).unwrap();
    assert!(read("install.sh").contains("published_at='https://example.org/v'"));
    let formula = read("doover.rb");
    for target in TARGETS.split(' ') {
        let file = format!("doover-{target}.tar.gz");
        let sum = &sandbox.sh(&format!("sha256sum < ~/'the release'/{file}"))[..64];
        let lines = format!("url \"https://example.org/v/{file}\"\n      sha256 \"{sum}\"");
        assert!(formula.contains(&lines), "{formula}");
    }
    let said = sandbox.sh(&format!(
        "rm ~/'the release'/*darwin*; {finish} 2>&1 || true"
    ));
    assert!(said.contains("needs archives"), "{said}");
}
