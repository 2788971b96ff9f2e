use doover::text::{count, shorten, visible, visible_bytes, without_bom};

#[test]
fn nothing_that_drives_a_terminal_stays_raw() {
    assert_eq!(
        visible("a\x1b[2J\n\t\x7f\u{9b}\u{202e}é"),
        r"a\x1b[2J\n\t\x7f\u{9b}\u{202e}é"
    );
    assert_eq!(visible("👩‍💻 a\\b"), "👩‍💻 a\\b");
    assert_eq!(visible_bytes(b"a\xff\xc3\x07"), r"a\xff\xc3\x07");
}

#[test]
fn text_is_shortened_by_its_width() {
    for (text, columns, expected) in [
        ("abc", 3, "abc"),
        ("abcd", 3, "ab…"),
        ("日本語", 4, "日…"),
        ("日本語", 5, "日本…"),
        ("日本", 1, "…"),
        ("e\u{301}xy", 2, "e\u{301}…"),
        ("a", 0, ""),
    ] {
        assert_eq!(shorten(text, columns), expected);
    }
}

#[test]
fn counts_read_as_english() {
    let counts = [
        count(0, "file"),
        count(1, "file"),
        count(1204, "entry"),
        count(100_000, "day"),
        count(1_234_567, "branch"),
    ];
    assert_eq!(
        counts,
        [
            "0 files",
            "1 file",
            "1,204 entries",
            "100,000 days",
            "1,234,567 branches"
        ]
    );
}

#[test]
fn only_a_leading_byte_order_mark_is_dropped() {
    assert_eq!(without_bom("\u{feff}a\u{feff}"), "a\u{feff}");
}
