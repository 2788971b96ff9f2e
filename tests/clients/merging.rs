use doover::text::diff::{MAX_MERGE_LINES, merge_json, merge_text};

fn json(base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge_json(base.as_bytes(), ours.as_bytes(), theirs.as_bytes())
        .map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn separate_edits_merge_and_keep_their_bytes() {
    let merged = merge_text(b"a\r\nb\xff\r\nc", b"A\r\nb\xff\r\nc", b"a\r\nb\xff\r\nC");
    assert_eq!(merged.as_deref(), Some(&b"A\r\nb\xff\r\nC"[..]));
}

#[test]
fn overlapping_binary_and_huge_text_does_not_merge() {
    assert_eq!(merge_text(b"a\n", b"b\n", b"c\n"), None);
    assert_eq!(
        merge_text(b"a\n\0\nc\n", b"A\n\0\nc\n", b"a\n\0\nC\n"),
        None
    );
    let huge = b"\n".repeat(MAX_MERGE_LINES + 1);
    assert_eq!(merge_text(&huge, &huge, &huge), None);
}

#[test]
fn json_merges_by_field_and_keeps_order_and_spelling() {
    let merged = json(
        r#"{"z":1.50,"title":"new","meta":{"a":1,"b":1}}"#,
        r#"{"z":1.50,"title":"new","meta":{"a":2,"b":1},"big":123456789012345678901234}"#,
        r#"{"z":1.5,"back":null,"title":"old","meta":{"a":1}}"#,
    );
    assert_eq!(
        merged.as_deref(),
        Some(
            r#"{"z":1.50,"back":null,"title":"old","meta":{"a":2},"big":123456789012345678901234}"#
        )
    );
}

#[test]
fn json_keeps_our_layout() {
    let ours = "\u{feff}{\r\n\t\"a\": 2,\r\n\t\"b\": 1\r\n}\r\n";
    assert_eq!(
        json(r#"{"a":1,"b":1}"#, ours, r#"{"a":1,"b":3}"#),
        Some(ours.replace('1', "3"))
    );
}

#[test]
fn a_string_changed_on_both_sides_merges_as_text() {
    let merged = json(
        r#"{"s":"a\nb\nc"}"#,
        r#"{"s":"A\nb\nc"}"#,
        r#"{"s":"a\nb\nC"}"#,
    );
    assert_eq!(merged.as_deref(), Some(r#"{"s":"A\nb\nC"}"#));
}

#[test]
fn conflicting_fields_and_other_formats_do_not_merge() {
    let deep = |leaf: &str| format!("{}{leaf}{}", "{\"a\":".repeat(5000), "}".repeat(5000));
    for [base, ours, theirs] in [
        [r#"{"a":1}"#, r#"{"a":2}"#, r#"{"a":3}"#],
        [r#"{"a":1}"#, r#"{"a":2}"#, "{}"],
        ["[1]", "[1,2]", "[0,1]"],
        ["{}", "{}", "{"],
        [
            "[123456789012345678901230]",
            "[123456789012345678901231]",
            "[1]",
        ],
        [&deep("1"), &deep("2"), &deep("3")],
    ] {
        assert_eq!(json(base, ours, theirs), None, "{ours:.40}");
    }
}
