//! Names, commands and content that are not tidy ASCII.

use crate::driver::Driver;
use crate::support::Sandbox;

#[test]
fn controls_and_direction_marks_are_spelt_out_everywhere() {
    let sandbox = Sandbox::empty();
    sandbox
        .sh("printf 'red \\033[31m text\\n\\377\\n' > \"$(printf 'a\\033]0;b\\342\\200\\256c')\"");
    sandbox.prompt("prompt \x1b[2J here");
    sandbox.agent("rm a* # \x1b[2J \u{202e}");
    let mut console = Driver::on(&sandbox);
    console
        .sees(r"red \x1b[31m text")
        .sees(r"\xff")
        .sees(r"rm a* # \x1b[2J \u{202e}");
    for keys in ["", "2", "H", "u"] {
        console
            .press(keys)
            .sees(r"a\x1b]0;b\u{202e}c")
            .lacks("\x1b")
            .lacks("\u{202e}");
    }
}

#[test]
fn wide_characters_and_tabs_line_up() {
    let sandbox = Sandbox::empty();
    sandbox.sh("printf '日本語の|one\\nab\\t\\t|two\\n12345678|three\\n' > 写真.txt");
    sandbox.agent("rm 写真.txt");
    let console = Driver::on(&sandbox);
    let [one, two, three] = ["|one", "|two", "|three"].map(|text| console.place_of(text).0);
    assert_eq!((one, two), (three, three));
    assert!(
        console.rows()[1..44]
            .iter()
            .all(|row| row.ends_with(['│', '╮', '╯'])),
        "{}",
        console.text()
    );
}

#[test]
fn line_ends_and_marks_of_byte_order_show_only_when_they_are_the_change() {
    let sandbox = Sandbox::empty();
    sandbox.sh(
        "printf '\\357\\273\\277one\\r\\ntwo\\r\\n' > a.txt; printf 'one\\r\\n' > b.txt; echo one > c.txt; : > d.txt",
    );
    sandbox.agent("printf '\\357\\273\\277one\\r\\n2\\r\\n' > a.txt; echo one > b.txt; printf one > c.txt; rm d.txt");
    let mut console = Driver::on(&sandbox);
    console.sees("1  1   one  ").sees("- two  ").lacks("feff");
    console
        .press("]")
        .sees(r"- one\r")
        .press("]")
        .sees("+ one  no line end")
        .press("]")
        .sees("An empty file.");
}

#[test]
fn a_minified_file_opens_at_its_change_and_can_be_panned_and_wrapped() {
    let sandbox = Sandbox::empty();
    sandbox.sh("seq -f 'f%g();' 20000 | tr -d '\\n' > app.min.js");
    sandbox.agent("sed s/f15000/changed/ app.min.js > t; mv t app.min.js");
    let mut console = Driver::on(&sandbox);
    console
        .sees("- ** f15000();")
        .sees("+ ** changed();")
        .press(">>")
        .lacks("changed();");
    console
        .press("w")
        .sees("f1();f2();")
        .sees("f300();")
        .press("llG")
        .sees("f20000();")
        .press("/changed\r")
        .sees("changed");
}

#[test]
fn a_long_command_is_cut_in_the_list_and_whole_in_the_detail() {
    let sandbox = Sandbox::empty();
    let body: String = (1..=200).map(|line| format!("body {line}.\n")).collect();
    sandbox.agent(&format!("cat > big.txt <<'END'\n{body}END"));
    let mut console = Driver::on(&sandbox);
    console
        .has_selected("cat > big.txt <<'END' …")
        .press("\t\t\t")
        .sees("body 40.")
        .press("G")
        .sees("body 200.")
        .sees("Session");
}
