//! What each view shows.

use crate::driver::{Driver, ESC, demo};
use crate::support::Sandbox;

#[test]
fn the_first_screen_says_what_happened_what_is_gone_and_that_it_can_come_back() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    for size in [(160, 45), (80, 24)] {
        console.resize(size).has_selected("rm -rf photos/");
        console.sees("~/code/shop ** 50 only copies gone · 1 irreversible");
        console
            .sees("free up some space, then push ** claude")
            .sees("Remove generated images");
        console
            .sees("It deleted 49 files")
            .sees("captions.md")
            .sees("# Captions")
            .sees("u undo # ** ? help  q quit");
    }
}

#[test]
fn each_action_is_flagged_by_how_it_stands_now() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    let rows = [
        "serve.sh ** +1  … end unknown",
        "git push --force ** ! irreversible",
        "rm -rf photos/ ** −49  ✗ only copy gone",
        "access.log ** ◐ partly covered",
        "rm -rf docs/ ** × denied",
        "sed -i ** ~3  · built upon",
        "gh pr create ** ↗ beyond undo",
        "Edit config.toml ** ✓ can undo ◆",
        "undo # ** ✓ can redo",
        "rm docs/old-api.md ** ↶ undone",
    ];
    for row in rows {
        console.sees(row);
    }
    console
        .go_to("git push")
        .sees("Undo cannot reach this. It overwrites or deletes history on the remote.");
    console
        .go_to("access.log")
        .sees("Not saved:")
        .sees("access.log ** ✗ cannot return");
    console
        .go_to("config.toml")
        .sees("Pinned: the settings from before the launch");
    console
        .go_to("sed -i")
        .sees("src/cart.py: changed later by # ** merges cleanly");
    console
        .sees("cart.py ** ≠ merges ** +4 −4")
        .sees("order.py ** ≠ conflict");
}

#[test]
fn the_disk_decides_the_flags_and_where_the_console_opens() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm docs/faq.md");
    sandbox.agent("rm notes.txt");
    let mut console = Driver::on(&sandbox);
    console
        .has_selected("rm notes.txt")
        .sees("2 only copies gone");
    sandbox.sh("echo 'my notes' > notes.txt");
    console
        .press("\x0c")
        .sees("rm notes.txt ** = as before")
        .sees("1 only copy gone");
    Driver::on(&sandbox).has_selected("rm docs/faq.md");
}

#[test]
fn idle_commands_are_folded_until_they_are_opened() {
    let sandbox = Sandbox::new();
    for command in [
        "ls src",
        "cat notes.txt",
        "wc -l src/app.py",
        "rm notes.txt",
    ] {
        sandbox.agent(command);
    }
    let mut console = Driver::on(&sandbox);
    console
        .sees("3 commands that changed nothing")
        .lacks("ls src");
    console
        .press("ju")
        .sees("These changed nothing. Enter lists them.");
    console
        .press("\r")
        .has_selected("wc -l")
        .press("jj")
        .has_selected("ls src");
    console
        .press("\r")
        .has_selected("3 commands that changed nothing");
}

#[test]
fn files_form_a_tree_with_renames_refs_and_no_insides_of_git() {
    if !crate::support::has_program("git") {
        return;
    }
    let sandbox = Sandbox::with_git();
    sandbox.agent("mv docs/faq.md src/questions.md; git branch -D topic; rm -r ~/elsewhere/deep");
    let mut console = Driver::on(&sandbox);
    console
        .sees("→ questions.md  from docs/faq.md")
        .sees("▾ git")
        .sees("− branch topic");
    console
        .sees("▾ ~/elsewhere/deep/")
        .sees("− b.txt")
        .sees("Renamed from docs/faq.md.");
    console
        .press("lk\r")
        .sees("▸ src/")
        .lacks("→ questions.md")
        .press("\r")
        .sees("→ questions.md");

    sandbox.agent("rm -rf .git");
    Driver::on(&sandbox)
        .sees("− .git/ ** files")
        .lacks("objects")
        .press("u")
        .sees("restore ** .git/")
        .sees("inside .git");
}

#[test]
fn a_diff_has_syntax_colours_with_the_changed_words_laid_over_them() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .go_to("sed -i")
        .sees("31    - ** (1 + rate)")
        .sees("   31 + ** (1 + tax)")
        .sees("16 unchanged lines");
    let theme = console.console.theme.clone();
    let [keyword, word, rest] = ["from .pricing import Region, rate", "rate), 2)", "), 2)"]
        .map(|text| console.cell_of(text));
    assert_eq!(
        (Some(keyword.fg), Some(keyword.bg)),
        (theme.keyword.fg, theme.removed_line.bg)
    );
    assert_eq!(
        (Some(word.bg), Some(rest.bg)),
        (theme.removed_word.bg, theme.removed_line.bg)
    );
    assert_eq!(Some(console.cell_of("rm src/*.bak").fg), theme.function.fg);
    console
        .press("s")
        .sees("31 - ** (1 + rate) ** │ ** 31 + ** (1 + tax)");
}

#[test]
fn a_diff_compares_before_after_and_now() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo by-agent > notes.txt");
    sandbox.sh("echo by-hand > notes.txt");
    let mut console = Driver::on(&sandbox);
    console
        .sees("before → after")
        .sees("- my notes")
        .sees("+ by-agent");
    console
        .press("c")
        .sees("after → now")
        .sees("- by-agent")
        .sees("+ by-hand");
    console
        .press("c")
        .sees("before → now")
        .sees("- my notes")
        .sees("+ by-hand");
}

#[test]
fn what_is_not_text_gets_a_summary() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm data/photo.jpg; ln -sfn src/app.py link; chmod 700 notes.txt");
    let mut console = Driver::on(&sandbox);
    console
        .sees("before ** a binary file, 68.4 KiB")
        .sees("after ** not there");
    console
        .press("]")
        .sees("before ** a link to src/util.py")
        .sees("after ** a link to src/app.py");
    console
        .press("]")
        .sees("Mode 6 ** → 700.")
        .press("]")
        .sees("no further file");
}

#[test]
fn an_outside_resource_is_shown_from_the_journal_and_only_a_plan_calls_out() {
    let demo = demo();
    let article = demo.settings.user_home.join(".blog/spring.json");
    let left = std::fs::read_to_string(&article).unwrap();
    let mut console = Driver::on_demo(&demo);
    console
        .go_to("update_article")
        .sees("blog spring")
        .sees("- ** \"title\": \"Our spring collection\"");
    console.press("c").sees("Browsing never calls out");
    std::fs::write(&article, left.replace("Twelve", "Thirteen")).unwrap();
    console
        .press("u")
        .sees("merges cleanly")
        .press("my")
        .sees("Wrote 1 outside resource");
    let now = std::fs::read_to_string(&article).unwrap();
    assert!(
        now.contains("Our spring collection") && now.contains("Thirteen"),
        "{now}"
    );
}

#[test]
fn new_actions_arrive_live_and_the_selection_stays() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut console = Driver::on(&sandbox);
    sandbox.prompt("now the docs");
    sandbox.agent("rm -r docs");
    console
        .tick()
        .sees("now the docs")
        .sees("rm -r docs ** only copy gone")
        .sees("3 only copies gone")
        .has_selected("rm notes.txt");
}

#[test]
fn an_empty_history_and_missing_hooks_explain_the_next_step() {
    let sandbox = Sandbox::new();
    sandbox.doover("log");
    Driver::on(&sandbox)
        .sees("no hooks")
        .sees("Nothing is on record yet")
        .sees("Run `doover init`");
    sandbox.doover("init");
    Driver::on(&sandbox)
        .lacks("no hooks")
        .sees("The hooks are in place")
        .press("2")
        .sees("Nothing is missing");
    sandbox.sh("mkdir .claude; echo '{\"disableAllHooks\": true}' > .claude/settings.json");
    Driver::on(&sandbox)
        .sees("hooks are off")
        .sees("disableAllHooks");
}

#[test]
fn a_key_that_cannot_act_says_why() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .press("n")
        .sees("Nothing has been searched for")
        .press("s")
        .sees("only one side");
    console
        .go_to("git push")
        .lacks("u undo")
        .press("u")
        .sees("Undo cannot reach #")
        .press("H")
        .sees("Select a file");
    console
        .go_to("sed -i")
        .press("uy")
        .sees("Choose first what to do about 2 conflicts");
    console
        .press("jm")
        .sees("Overlap 1 of 1")
        .press(ESC)
        .press("jm")
        .sees("not in conflict")
        .press("p")
        .sees("A plan is open");
    console.press(ESC).has_selected("sed -i");
}

#[test]
fn a_store_that_cannot_be_opened_is_reported_in_the_console() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo 'not a folder' > \"$DOOVER_HOME\"");
    let mut console = Driver::on(&sandbox);
    console.sees("Cannot open the store").sees("doover doctor");
    sandbox.sh("rm \"$DOOVER_HOME\"");
    sandbox.agent("rm notes.txt");
    console.press("\x0c").has_selected("rm notes.txt");
}

#[test]
fn work_after_an_undo_is_no_conflict_for_the_header_and_home_is_a_tilde() {
    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    sandbox.doover("undo");
    sandbox.sh("echo more >> notes.txt");
    sandbox.agent("rm ~/elsewhere/a.txt");
    Driver::on(&sandbox)
        .sees("1 only copy gone")
        .lacks("1 conflict")
        .press("2")
        .sees("✗ ~/elsewhere/a.txt");
}
