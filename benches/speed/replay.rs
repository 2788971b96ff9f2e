//! The hooks around the commands that real agents ran. The commands themselves are never run.

use crate::Options;
use crate::rig::{COMMIT_ALL, OPAQUE, Scratch, heading, percentile, row, settle, show};
use crate::tree::USUAL;

fn command_in(line: &str) -> String {
    let call: serde_json::Value = serde_json::from_str(line).unwrap();
    call["command"].as_str().unwrap().to_owned()
}

pub fn run(options: &Options) {
    let Some(corpus) = &options.corpus else {
        return;
    };
    let scratch = Scratch::new(options);
    USUAL.build(&scratch.project);
    scratch.sh(COMMIT_ALL);
    settle();
    let mut builds = vec![(
        "This build",
        scratch.tool(&options.binary, "ours"),
        Vec::new(),
    )];
    if let Some(earlier) = &options.earlier {
        builds.push(("Earlier", scratch.tool(earlier, "earlier"), Vec::new()));
    }
    for (_, tool, _) in &builds {
        tool.around(OPAQUE, || {});
    }
    for command in std::fs::read_to_string(corpus)
        .unwrap()
        .lines()
        .map(command_in)
    {
        for (_, tool, times) in &mut builds {
            times.push(tool.around(&command, || {}));
        }
        // The second finds the disk's caches warm for this command, so they take turns at going first.
        builds.reverse();
    }
    builds.sort_by_key(|(name, ..)| *name == "Earlier");
    heading(&[
        "Build",
        "Commands",
        "Median",
        "90th percentile",
        "99th percentile",
        "Slowest",
    ]);
    for (name, _, times) in builds {
        let mut cells = vec![name.to_owned(), times.len().to_string()];
        cells.extend([50, 90, 99, 100].map(|percent| show(percentile(times.clone(), percent))));
        row(&cells);
    }
}
