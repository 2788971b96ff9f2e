//! An opaque program's likely targets are the existing paths that it names.

use doover::risk::Access;

use crate::scratch::{Scratch, words};

#[test]
fn paths_named_in_arguments_and_code_are_likely() {
    let scratch = Scratch::new();
    scratch.write(
        "proj/tool.py",
        "import shutil\nshutil.rmtree('../ext/sub')\n",
    );
    scratch.write("proj/list.json", r#"["../ext/b.txt"]"#);
    for (line, wanted) in [
        ("tool --out=../ext/a.txt", "~/ext/a.txt"),
        ("OUT=~/ext/sub tool", "~/ext/sub"),
        (
            r#"python3 -c "import os, shutil; shutil.rmtree(os.path.expanduser('~/ext'))""#,
            "~/ext",
        ),
        (
            "python3 - <<'E'\nfrom pathlib import Path\nPath('../ext/a.txt').write_text('')\nE",
            "~/ext/a.txt",
        ),
        (
            r#"python3 -c "(Path.home() / 'ext' / 'a.txt').unlink()""#,
            "~/ext/a.txt",
        ),
        (
            r#"python3 -c "os.remove(os.path.join('..', 'ext', 'b.txt'))""#,
            "~/ext/b.txt",
        ),
        (
            r#"python3 -c "open('../ext/sub/new.txt', 'w')""#,
            "~/ext/sub",
        ),
        (
            r#"python3 -c "[os.remove(f) for f in glob.glob('../ext/*.txt')]""#,
            "~/ext",
        ),
        (r#"python3 -c "shutil.rmtree('dist')""#, "dist"),
        (
            "node -e 'fs.rmSync(`${process.env.HOME}/ext/sub`)'",
            "~/ext/sub",
        ),
        (r#"perl -e 'unlink "$ENV{HOME}/ext/a.txt"'"#, "~/ext/a.txt"),
        ("uv run tool.py", "~/ext/sub"),
        ("docker run -v ~/ext/sub:/data image", "~/ext/sub"),
        ("du -a ~/ext/sub | cut -f2 | xargs rm", "~/ext/sub"),
        ("jq -r '.[]' list.json | xargs rm", "~/ext/b.txt"),
    ] {
        let likely = scratch.with_access(line, Access::Likely);
        assert!(likely.contains(wanted), "{line}: {likely:?}");
    }
}

#[test]
fn a_mention_of_a_wide_or_missing_folder_sets_off_no_crawl() {
    let scratch = Scratch::new();
    for line in [
        "tool / ~ .. . /usr /usr/lib /etc /tmp /proc/1 /dev/null /bin/sh ~/none/at/all",
        r#"python3 -c "print('/', '~', '/usr', '..', '/usr/share/none', os.environ['HOME'])""#,
    ] {
        assert_eq!(
            scratch.with_access(line, Access::Likely),
            words(""),
            "{line}"
        );
    }
}
