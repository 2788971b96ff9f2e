//! Search, filters, the mouse, and moving through more than is loaded.

use crossterm::event::{MouseButton, MouseEventKind};
use doover::model::{Action, ActionId, Counts, Ending};
use doover::settings::Settings;
use doover::store::Store;

use crate::driver::{Driver, ESC, demo};
use crate::support::Sandbox;

#[test]
fn search_finds_commands_and_paths_and_goes_round() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .press("/cart.py\r")
        .has_selected("Edit src/cart.py")
        .press("n")
        .has_selected("sed -i");
    console
        .press("n")
        .has_selected("cat src/cart.py")
        .press("n")
        .has_selected("Edit src/cart.py");
    console.press("N").has_selected("cat src/cart.py");
    console
        .press("/vase-02\r")
        .has_selected("rm -rf photos/")
        .sees("▌ ** vase-02.jpg");
    assert_eq!(
        Some(console.cell_of("vase-02").bg),
        console.console.theme.found.bg
    );
    console.press("/no such thing").sees("Nothing here matches");
}

#[test]
fn the_diff_scrolls_by_line_hunk_and_match() {
    let sandbox = Sandbox::empty();
    sandbox.sh("seq -f 'line %g.' 2000 > long.txt");
    sandbox.agent("sed 's/00\\./00 changed/' long.txt > t; mv t long.txt");
    let mut console = Driver::on(&sandbox);
    console
        .sees("line 97.")
        .press("JJ")
        .lacks("line 97.")
        .press("K")
        .sees("line 97.");
    console
        .press("}")
        .lacks("line 103.")
        .sees("line 200 changed")
        .press("{")
        .sees("line 100 changed");
    console.press("ll/LINE 1500\r").sees("line 1500 changed");
    assert_eq!(
        Some(console.cell_of("line 1500").bg),
        console.console.theme.found.bg
    );
    console
        .press("G")
        .sees("line 2000 changed")
        .press("g")
        .sees("line 100 changed");
}

#[test]
fn the_timeline_is_filtered_by_project_agent_state_and_path() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .press("fj\r\r")
        .press(ESC)
        .sees("only: codex")
        .sees("mv docs/notes.md")
        .lacks("rm -rf photos/");
    console.press(ESC).sees("rm -rf photos/");
    console
        .press("fjjllll")
        .press(ESC)
        .sees("only: conflict")
        .sees("sed -i")
        .lacks("rm -rf photos/");
    console
        .press("fG\rconfig.toml\r")
        .press(ESC)
        .sees("No action matches the filter");
    console
        .press(ESC)
        .press("fG\rconfig.toml\r")
        .press(ESC)
        .has_selected("Edit config.toml")
        .lacks("sed -i");

    let sandbox = Sandbox::new();
    sandbox.agent("rm notes.txt");
    let mut call = sandbox.shell_call("rm a.txt");
    call["cwd"] = sandbox.home.join("elsewhere").to_str().into();
    sandbox.perform(&call);
    Driver::on(&sandbox)
        .lacks("rm a.txt")
        .press("f\r")
        .press(ESC)
        .sees("all projects")
        .sees("rm a.txt");
    let settings = Settings::resolve(sandbox.env.clone()).unwrap();
    Driver::start(settings, &sandbox.project, Some(2))
        .sees("~/elsewhere")
        .has_selected("rm a.txt");
}

#[test]
fn the_mouse_selects_and_scrolls() {
    let demo = demo();
    let click = MouseEventKind::Down(MouseButton::Left);
    let mut console = Driver::on_demo(&demo);
    console
        .mouse(click, "sed -i")
        .has_selected("sed -i")
        .mouse(click, "pricing.py")
        .sees("PERCENT");
    console
        .mouse(MouseEventKind::ScrollUp, "git push")
        .has_selected("Edit src/cart.py");
    console
        .resize((80, 24))
        .sees("def shipping")
        .mouse(MouseEventKind::ScrollDown, "def shipping")
        .sees("4.90");
}

/// A journal in which action N is `step N.`, and changed something if `is_busy` says so.
fn long_history(actions: i64, is_busy: fn(i64) -> bool) -> (Sandbox, Driver) {
    let sandbox = Sandbox::empty();
    let settings = Settings::resolve(sandbox.env.clone()).unwrap();
    let store = Store::open(&settings).unwrap();
    let add = |id| {
        let counts = Counts {
            created: is_busy(id).into(),
            ..Counts::default()
        };
        let project = sandbox.project.clone();
        let action = Action {
            id: ActionId(id),
            command: format!("step {id}."),
            project,
            counts,
            ending: Ending::Finished,
            ..Action::default()
        };
        store
            .journal()
            .insert(None, &action)
            .and_then(|_| store.journal().update(&action))
    };
    store.write(|| (1..=actions).try_for_each(add)).unwrap();
    let console = Driver::on(&sandbox);
    (sandbox, console)
}

#[test]
fn a_long_history_is_paged_without_a_seam() {
    let (_sandbox, mut console) = long_history(2_000, |_| true);
    console.resize((60, 12));
    for id in (1_640..2_000).rev() {
        console.press("j").has_selected(&format!("step {id}."));
    }
    console.press("G").has_selected("step 1.");
    for id in 2..200 {
        console.press("k").has_selected(&format!("step {id}."));
    }
    console
        .go_to("step 1234.")
        .has_selected("step 1234.")
        .press("g")
        .has_selected("step 2000.");
}

#[test]
fn thousands_of_idle_commands_do_not_hide_what_came_before() {
    let (_sandbox, mut console) = long_history(12_000, |id| id == 1 || id == 12_000);
    console
        .has_selected("step 12000.")
        .press("jjjjj")
        .has_selected("step 1.");
}

#[test]
fn a_large_action_is_listed_flagged_and_restored_whole() {
    let sandbox = Sandbox::empty();
    sandbox.sh("mkdir many; cd many; seq -f 'f%04g' 2500 | xargs touch");
    sandbox.agent("rm -r many");
    sandbox.sh("mkdir many; echo mine > many/f2400");
    let mut console = Driver::on(&sandbox);
    console
        .sees("−2,500  · built upon")
        .press("l")
        .go_to("f2400")
        .sees("f2400 ** ≠ conflict");
    console
        .press("2")
        .sees("over 500 files")
        .press("G")
        .has_selected("many/f2500")
        .press("a")
        .sees("2,499 marked");
    console.press("uy").sees("Brought back 2,499 files");
    assert_eq!(sandbox.sh("ls many | wc -l").trim(), "2500");
}
