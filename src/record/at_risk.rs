//! What a call puts at risk, in every way that it can be read.

use std::path::{Path, PathBuf};

use super::Recorder;
use crate::clients::{Call, Work};
use crate::model::Effect;
use crate::risk::{self, Access, Risk, Target};
use crate::settings::Settings;

fn with_situation<T>(
    settings: &Settings,
    cwd: &Path,
    analyse: impl FnOnce(&risk::Situation) -> T,
) -> T {
    analyse(&risk::Situation {
        cwd,
        env: &settings.env,
        user_rules: &settings.user_rules(),
        glob_time: settings.glob_time,
    })
}

pub(crate) fn risk_of_command(settings: &Settings, command: &str, cwd: &Path) -> Risk {
    with_situation(settings, cwd, |situation| {
        risk::of_command(command, situation)
    })
}

impl Recorder<'_> {
    pub(super) fn risk_of(&self, call: &Call) -> Risk {
        let mut risk = self.risk_of_work(&call.tool, &call.work);
        for reading in &call.other_readings {
            widen(&mut risk, self.risk_of_work(&call.tool, reading));
        }
        risk
    }

    fn risk_of_work(&self, tool: &str, work: &Work) -> Risk {
        match work {
            Work::Shell { command } => risk_of_command(self.settings, command, &self.cwd),
            Work::Tool { arguments } => with_situation(self.settings, &self.cwd, |situation| {
                risk::of_tool_call(tool, arguments, situation)
            }),
            Work::Files { paths } => risk_of_writing(tool, paths),
        }
    }
}

fn risk_of_writing(tool: &str, paths: &[PathBuf]) -> Risk {
    let removes = risk::effect_of_tool_name(tool) == Effect::Irreversible;
    let target = |path: &PathBuf| Target {
        path: path.clone(),
        // A folder may be huge, and only be where the tool works. So it is saved as a guess.
        access: if path.is_dir() && !removes {
            Access::Likely
        } else {
            Access::Write
        },
    };
    Risk {
        effect: if paths.iter().any(|path| path.exists()) {
            Effect::Destructive
        } else {
            Effect::Mutating
        },
        targets: paths.iter().map(target).collect(),
        ..Risk::default()
    }
}

/// Makes `risk` cover what `other` does too.
fn widen(risk: &mut Risk, other: Risk) {
    risk.effect = risk.effect.max(other.effect);
    risk.detaches |= other.detaches;
    add_new(&mut risk.projects, other.projects);
    add_new(&mut risk.repositories, other.repositories);
    add_new(&mut risk.wide_work_trees, other.wide_work_trees);
    add_new(&mut risk.resources, other.resources);
    add_new(&mut risk.reasons, other.reasons);
    risk.targets.sort();
    let mut added = Vec::new();
    for mut target in other.targets {
        // A reading that is in doubt cannot promise that a file is only unlinked.
        if target.access == Access::Unlink && risk.targets.binary_search(&target).is_err() {
            target.access = Access::Write;
        }
        added.push(target);
    }
    risk.targets.append(&mut added);
    risk.targets.sort();
    risk.targets.dedup();
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.append(&mut more);
}
