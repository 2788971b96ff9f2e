//! The console's speed, measured from outside: the real program in a pseudo-terminal of 160 by 45.
//!
//! ```text
//! cargo bench --profile profiling --bench console
//! cargo bench --profile profiling --bench console -- diff      one of history, action, diff and minified
//! ```

#[path = "shared/project.rs"]
mod project;
#[path = "../tests/console/pty.rs"]
mod pty;

use std::time::{Duration, Instant};

use doover::model::{Action, ActionId, Change, Counts, Ending, State, Subject, Timestamp};
use doover::settings::Settings;
use doover::store::Store;

use project::Project;
use pty::Pty;

const LAUNCHES: usize = 31;
const KEYS: usize = 1_000;
/// Three times as fast as a keyboard repeats.
const KEY_GAP: Duration = Duration::from_millis(10);
const IDLE: Duration = Duration::from_secs(10);

/// Writes the journal directly: a quarter of the actions delete a file, and the rest only read. The first and the last
/// are real.
fn with_actions(actions: usize) -> Project {
    let project = Project::new();
    project.record("echo old > first.txt");
    let settings = Settings::resolve(project.env.clone()).unwrap();
    let store = Store::open(&settings).unwrap();
    // A journal that names content which the store lacks would be timed as a damaged store.
    let saved = store
        .journal()
        .changes(ActionId(1))
        .unwrap()
        .remove(0)
        .after;
    let add = |nth: usize| {
        let path = format!("old/{nth}.txt");
        let subject = Subject::Path(project.folder.join(&path));
        let change = Change::new(subject, saved.clone(), State::Absent);
        let changes = Vec::from_iter(nth.is_multiple_of(4).then_some(change));
        let program = if changes.is_empty() { "cat" } else { "rm" };
        let mut action = Action {
            agent: "claude".to_owned(),
            session: format!("session-{}", nth / 200),
            cwd: project.folder.clone(),
            project: project.folder.clone(),
            command: format!("{program} {path}"),
            started_at: Timestamp::now() - Duration::from_secs((actions - nth) as u64),
            ending: Ending::Finished,
            counts: Counts::of(&changes),
            destroys: !changes.is_empty(),
            ..Action::default()
        };
        action.id = store.journal().insert(None, &action)?;
        store.journal().update(&action)?;
        store.journal().set_changes(action.id, &changes)
    };
    store.write(|| (2..actions).try_for_each(add)).unwrap();
    drop(store);
    project.write("last.txt", "last\n");
    project.record("rm last.txt");
    project
}

fn percentile(times: &mut [Duration], percent: usize) -> f64 {
    times.sort();
    times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3
}

/// From starting the process until the timeline is on screen, with the terminal asked for its colours on the way.
fn first_frames(projects: [&Project; 2]) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..LAUNCHES {
        for (project, times) in projects.iter().zip(&mut times) {
            let start = Instant::now();
            let mut console = project.open();
            console.wait_for("rm last.txt");
            times.push(start.elapsed());
        }
    }
    let [few, many] = times.map(|mut times| percentile(&mut times, 50));
    println!(
        "first frame, median of {LAUNCHES}: {few:.1} ms with 100 actions, {many:.1} ms with 100,000 ({:.2} times)",
        many / few
    );
}

/// The selected rows, which move with each key in a list.
fn selection(console: &Pty) -> String {
    console
        .text()
        .lines()
        .enumerate()
        .filter_map(|(row, line)| {
            Some(format!(
                "{row}{}",
                line.rsplit_once('▌')?
                    .1
                    .chars()
                    .take(30)
                    .collect::<String>()
            ))
        })
        .collect()
}

/// The selected row of the list on the left.
fn left_selection(console: &Pty) -> String {
    console
        .text()
        .lines()
        .filter(|line| line.starts_with("│▌"))
        .flat_map(|line| line.chars().take(60))
        .collect()
}

/// Some rows from the lower right, which move with each key in a diff.
fn diff_rows(console: &Pty) -> String {
    console.screen().rows(72, 80).skip(13).take(20).collect()
}

/// Each time runs from writing the key until the emulator shows its effect.
fn hold(name: &str, console: &mut Pty, key: &str, watched: fn(&Pty) -> String) {
    let mut times = Vec::new();
    for _ in 0..KEYS {
        let before = watched(console);
        let start = Instant::now();
        console.send(key);
        console.wait_until(name, |console| watched(console) != before);
        times.push(start.elapsed());
        while console.read(KEY_GAP.saturating_sub(start.elapsed())) {}
    }
    let [median, high, worst] = [50, 99, 100].map(|percent| percentile(&mut times, percent));
    println!(
        "{name:44} median {median:4.1} ms, p99 {high:4.1} ms, worst {worst:4.1} ms, peak {}",
        peak_memory(console)
    );
}

/// From /proc, so only on Linux.
fn peak_memory(console: &Pty) -> String {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", console.pid())).unwrap_or_default();
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    });
    kib.map_or("unknown".to_owned(), |kib| {
        format!("{:.0} MB", kib * 1024.0 / 1e6)
    })
}

fn processor_time(console: &Pty) -> Option<Duration> {
    let of_thread = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse()
            .ok()
            .map(Duration::from_nanos)
    };
    std::fs::read_dir(format!("/proc/{}/task", console.pid()))
        .ok()?
        .flatten()
        .map(of_thread)
        .sum()
}

fn idle(console: &mut Pty) {
    console.wait_for_quiet(Duration::from_secs(2));
    let written = console.written.len();
    let before = processor_time(console);
    console.wait_for_quiet(IDLE);
    let used = processor_time(console)
        .zip(before)
        .map_or("unknown".to_owned(), |(after, before)| {
            format!("{:.1?}", after - before)
        });
    println!(
        "idle for {IDLE:?}: {used} of processor time, {} bytes drawn",
        console.written.len() - written
    );
}

fn long_history() {
    let few = with_actions(100);
    let many = with_actions(100_000);
    first_frames([&few, &many]);
    let mut console = many.open();
    console.wait_for("rm last.txt");
    hold(
        "j through 100,000 actions",
        &mut console,
        "j",
        left_selection,
    );
    idle(&mut console);
}

fn large_action() {
    let project = Project::new();
    (0..50_000).for_each(|nth| {
        project.write(
            &format!("tree/{:03}/{nth}.py", nth / 250),
            &format!("value: int = {nth}\n"),
        )
    });
    project.record("rm -r tree");
    let start = Instant::now();
    let mut console = project.open();
    console.wait_for("0.py");
    println!(
        "the tree of 50,000 files is on screen after {:.0?}",
        start.elapsed()
    );
    console.send("l");
    hold(
        "j through an action of 50,000 files",
        &mut console,
        "j",
        selection,
    );
    console.press("2", "Lost files");
    console.wait_for("tree/000/0.py");
    hold(
        "j through 50,000 lost files",
        &mut console,
        "j",
        left_selection,
    );
    let start = Instant::now();
    console.press("1u", "Brings back 50,000 files");
    println!("its plan is on screen after {:.0?}", start.elapsed());
    hold("j through its plan", &mut console, "j", left_selection);
}

fn large_diff() {
    let project = Project::new();
    let line = |nth| {
        format!("export const value{nth} = compute(\"name {nth}\", {nth} * rate); // the value\n")
    };
    project.write("large.ts", &(0..50_000).map(line).collect::<String>());
    project.record("sed s/rate/tax/ large.ts > new.ts; mv new.ts large.ts");
    let mut console = project.open();
    console.wait_for("+50,000 −50,000");
    hold(
        "J through a diff of 100,000 lines",
        &mut console,
        "J",
        diff_rows,
    );
    console.press("s", "›");
    hold(
        "Ctrl-d through it, side by side",
        &mut console,
        "\x04",
        diff_rows,
    );
}

fn minified_file() {
    let project = Project::new();
    let line: String = (0..170_000)
        .map(|nth| format!("function f{nth}(a){{return a}};"))
        .collect();
    assert!(line.len() > 4_900_000);
    project.write("bundle.min.js", &line);
    project.record("sed s/f7000/g7000/ bundle.min.js > new.js; mv new.js bundle.min.js");
    let mut console = project.open();
    console.wait_for("g7000");
    hold("> along one line of 5 MB", &mut console, ">", diff_rows);
    console.press("w", "function f20(");
    hold(
        "Ctrl-d through it, wrapped",
        &mut console,
        "\x04",
        diff_rows,
    );
}

fn main() {
    let sections: [(&str, fn()); 4] = [
        ("history", long_history),
        ("action", large_action),
        ("diff", large_diff),
        ("minified", minified_file),
    ];
    let wanted = std::env::args().skip(1).find(|word| word != "--bench");
    for (name, run) in sections {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            run();
        }
    }
}
