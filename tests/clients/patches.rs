use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use doover::text::diff::{LineKind, Side, hunks, line_counts, patch};

const LINK: u32 = 0o120_777;

type Change<'a> = (&'a [u8], Option<Side<'a>>, Option<Side<'a>>);

fn side(mode: u32, bytes: &[u8]) -> Option<Side<'_>> {
    Some(Side { mode, bytes })
}

fn file(bytes: &[u8]) -> Option<Side<'_>> {
    side(0o100_644, bytes)
}

/// Its type, whether it is executable, and its bytes.
fn state(path: &Path) -> Option<(u32, Vec<u8>)> {
    let metadata = path.symlink_metadata().ok()?;
    let bytes = fs::read_link(path).map_or_else(
        |_| fs::read(path).unwrap(),
        |target| target.into_os_string().into_vec(),
    );
    Some((metadata.mode() & 0o170_100, bytes))
}

fn git_applies(changes: &[Change]) {
    if !crate::support::has_program("git") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &[u8]| folder.path().join(OsStr::from_bytes(name));
    let mut patches = Vec::new();
    for &(name, old, new) in changes {
        match old {
            Some(Side { mode: LINK, bytes }) => {
                symlink(OsStr::from_bytes(bytes), at(name)).unwrap()
            }
            Some(Side { mode, bytes }) => {
                fs::write(at(name), bytes).unwrap();
                fs::set_permissions(at(name), fs::Permissions::from_mode(mode)).unwrap();
            }
            None => {}
        }
        patches.extend(patch(name, old, new));
    }
    fs::write(at(b"all.patch"), patches).unwrap();
    let git = Command::new("git")
        .args(["apply", "--whitespace=nowarn", "all.patch"])
        .current_dir(&folder)
        .envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_SYSTEM", "/dev/null"),
            ("GIT_DIR", "/dev/null"),
        ])
        .output()
        .unwrap();
    assert!(
        git.status.success(),
        "{}",
        String::from_utf8_lossy(&git.stderr)
    );
    for (name, _, new) in changes {
        assert_eq!(
            state(&at(name)),
            new.map(|new| (new.mode & 0o170_100, new.bytes.to_vec())),
            "{}",
            name.escape_ascii()
        );
    }
}

#[test]
fn git_applies_every_kind_of_change() {
    git_applies(&[
        (b"sub/new", None, side(0o100_755, b"a\n")),
        (b"deleted", file(b"a\nb"), None),
        (b"new empty", None, file(b"")),
        (b"deleted \"empty\"", file(b""), None),
        (b"emptied", file(b"a\n"), file(b"")),
        (b"mode only", file(b"a\n"), side(0o100_755, b"a\n")),
        (b"mode and text", side(0o100_755, b"a\n"), file(b"b\n")),
        (b"to link", file(b"a\n"), side(LINK, b"target")),
        (b"to file", side(LINK, b"target"), file(b"target")),
        (b"relinked", side(LINK, b"a"), side(LINK, b"b")),
        (b"crlf", file(b"a\r\nb\r\n"), file(b"a\r\nc\rd\r\n")),
        ("caf\u{e9} \t\n\\\x1b".as_bytes(), file(b"a"), file(b"a\n")),
        (b"trailing ", file(b"-- a\n"), file(b"++ \xff\n")),
    ]);
}

#[test]
fn git_applies_random_edits() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut text = || {
        (0..random.usize(..40))
            .flat_map(|_| {
                random
                    .choice(["a\n", "a\n", "a\n", "b\r\n", "\n", "c", "\r", "  d\n"])
                    .unwrap()
                    .bytes()
            })
            .collect::<Vec<_>>()
    };
    let files: Vec<_> = (0..400)
        .map(|number| (number.to_string(), text(), text()))
        .collect();
    git_applies(
        &files
            .iter()
            .map(|(name, old, new)| (name.as_bytes(), file(old), file(new)))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn binary_content_is_only_named_and_no_change_is_no_patch() {
    assert_eq!(
        patch(b"x", file(b"\0"), file(b"a")),
        b"diff --git a/x b/x\nBinary files a/x and b/x differ\n"
    );
    assert_eq!(patch(b"x", file(b"a"), side(0o100_600, b"a")), b"");
}

#[test]
fn hunks_number_their_lines_and_point_into_the_inputs() {
    let (old, new) = (b"1\n2\n3\n4\n5\n", b"1\n2\nthree\nmore\n4\n5\n");
    let [hunk] = &hunks(old, new, 1)[..] else {
        panic!()
    };
    let lines: Vec<_> = hunk
        .lines
        .iter()
        .map(|line| {
            (
                line.kind,
                line.old_number,
                line.new_number,
                line.text(old, new),
            )
        })
        .collect();
    let expected: [(_, _, _, &[u8]); 5] = [
        (LineKind::Context, Some(2), Some(2), b"2\n"),
        (LineKind::Removed, Some(3), None, b"3\n"),
        (LineKind::Added, None, Some(3), b"three\n"),
        (LineKind::Added, None, Some(4), b"more\n"),
        (LineKind::Context, Some(4), Some(5), b"4\n"),
    ];
    assert_eq!(lines, expected);
    assert_eq!(hunk.header(), "@@ -2,3 +2,4 @@");
    assert_eq!(line_counts(old, new), (2, 1));
    assert_eq!(hunks(old, new, usize::MAX)[0].lines.len(), 7);
    assert_eq!(hunks(old, old, usize::MAX), []);
}
