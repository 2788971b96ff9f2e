//! Whether time and memory grow faster than the work.

use std::time::Duration;

use doover::model::{Action, Change, Counts, Ending, Node, State, Subject, Timestamp};
use doover::settings::Settings;
use doover::store::Store;

use crate::Options;
use crate::rig::{OPAQUE, Scratch, Tool, heading, median, row, settle, show, side_by_side, size};
use crate::shapes::{TREE_COLUMNS, time_tree};
use crate::tree::{Shape, USUAL, large_file};

pub fn run(options: &Options) {
    heading(&TREE_COLUMNS);
    let trees = [
        ("8,000 files, 110 MB", USUAL),
        (
            "80,000 files, 1.1 GB",
            Shape {
                files: 80_000,
                ..USUAL
            },
        ),
        (
            "8,000 files, 1.1 GB",
            Shape {
                mean_bytes: 137_500,
                ..USUAL
            },
        ),
        (
            "100,000 files, 100 MB",
            Shape {
                files: 100_000,
                mean_bytes: 1_000,
                ..USUAL
            },
        ),
    ];
    for (name, shape) in trees {
        time_tree(options, name, |tree| shape.build(tree));
    }
    long_journal(options);
    heavy_projects(options);
}

pub fn settings_of(scratch: &Scratch, tool: &Tool) -> Settings {
    let text = |path: &std::path::Path| path.to_str().unwrap().to_owned();
    Settings::resolve(
        [
            ("HOME".to_owned(), text(&scratch.path(""))),
            ("DOOVER_HOME".to_owned(), text(&tool.store)),
        ]
        .into(),
    )
    .unwrap()
}

/// Adds actions as a busy agent leaves them: most change nothing, and one in five changes three files.
pub fn fill_journal(scratch: &Scratch, tool: &Tool, actions: usize) {
    let settings = settings_of(scratch, tool);
    let store = Store::open(&settings).unwrap();
    let (journal, start) = (
        store.journal(),
        Timestamp::now() - Duration::from_millis(3 * actions as u64 + 1_000),
    );
    let fill = || {
        for number in 0..actions {
            let change = |file| {
                let version =
                    |of: usize| State::Node(Node::new_file(blake3::hash(&of.to_le_bytes()), 100));
                Change::new(
                    Subject::Path(
                        scratch
                            .project
                            .join(format!("old/{}/{file}.rs", number % 997)),
                    ),
                    version(number),
                    version(number + 1),
                )
            };
            let changes: Vec<_> = (0..if number % 5 == 0 { 3 } else { 0 })
                .map(change)
                .collect();
            let mut action = Action {
                agent: "claude".to_owned(),
                session: format!("session-{}", number / 500),
                cwd: scratch.project.clone(),
                project: scratch.project.clone(),
                command: format!("cargo test --package module_{number} 2>&1 | tail -n 40"),
                started_at: start + Duration::from_millis(3 * number as u64),
                ended_at: Some(start + Duration::from_millis(3 * number as u64 + 1)),
                ending: Ending::Finished,
                counts: Counts::of(&changes),
                destroys: !changes.is_empty(),
                ..Action::default()
            };
            action.id = journal.insert(
                Some(&blake3::hash(&number.to_le_bytes()).to_hex()[..20]),
                &action,
            )?;
            journal.update(&action)?;
            journal.set_changes(action.id, &changes)?;
        }
        Ok(())
    };
    store.write(fill).unwrap();
}

fn long_journal(options: &Options) {
    let scratch = Scratch::new(options);
    Shape {
        files: 200,
        ..USUAL
    }
    .build(&scratch.project);
    let tools = [
        scratch.tool(&options.binary, "empty"),
        scratch.tool(&options.binary, "long"),
    ];
    fill_journal(&scratch, &tools[1], 100_000);
    settle();
    let undo = |tool: &Tool| {
        tool.around("rm source_1.rs", || scratch.sh("rm source_1.rs"));
        tool.run("undo")
    };
    type Work<'a> = &'a dyn Fn(&Tool) -> Duration;
    let works: [(&str, Work); 5] = [
        ("Bare `undo`", &undo),
        ("Hooks, read-only", &|tool| tool.around("ls", || {})),
        ("Hooks, opaque", &|tool| tool.around(OPAQUE, || {})),
        ("`log`", &|tool| tool.run("log")),
        ("`log --path`", &|tool| tool.run("log --path source_1.rs")),
    ];
    heading(&["Journal", "New", "100,000 actions", "Ratio"]);
    for (name, work) in works {
        let [new, long] = [&tools[0], &tools[1]].map(|tool| median(31, || work(tool)));
        row(&[
            name.to_owned(),
            show(new),
            show(long),
            format!("{:.2}", long.div_duration_f64(new)),
        ]);
    }
}

fn heavy_projects(options: &Options) {
    heading(&[
        "Project",
        "First command",
        "Median of the next 10",
        "Store after them",
    ]);
    let report = |name: &str, prepare: &dyn Fn(&Scratch), command: &str| {
        let scratch = Scratch::new(options);
        Shape {
            files: 200,
            ..USUAL
        }
        .build(&scratch.project);
        prepare(&scratch);
        let builds = scratch.builds(options);
        // One after the other, or each would have to save what the other's command wrote.
        let figures_of = |tool: &Tool| {
            settle();
            let once = || tool.around(OPAQUE, || scratch.sh(command));
            [
                show(once()),
                show(median(10, once)),
                size(tool.store_bytes()),
            ]
        };
        let figures: Vec<_> = builds.iter().map(figures_of).collect();
        let cell = |nth: usize| side_by_side(figures.iter().map(|own| own[nth].clone()));
        row(&[name.to_owned(), cell(0), cell(1), cell(2)]);
    };
    let with_large_packs = |scratch: &Scratch| {
        (0..4).for_each(|pack| {
            large_file(
                &scratch
                    .project
                    .join(format!(".git/objects/pack/pack-{pack}.pack")),
                512,
            )
        });
        scratch.sh("chmod 444 .git/objects/pack/*");
    };
    report("2 GB of git packs", &with_large_packs, "true");
    report(
        "A 1 GB file that every command changes",
        &|scratch| large_file(&scratch.project.join("data.bin"), 1000),
        "echo more >> data.bin",
    );
}
