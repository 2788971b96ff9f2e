//! What a call puts at risk, in every way that it can be read.

use std::path::PathBuf;

use super::Recorder;
use super::begin::{risk_of_command, with_setting};
use crate::clients::{Call, Work};
use crate::model::Effect;
use crate::risk::{self, Access, Risk, Target};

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
            Work::Tool { arguments } => with_setting(self.settings, &self.cwd, |setting| {
                risk::of_tool_call(tool, arguments, setting)
            }),
            Work::Files { paths } => risk_of_writing(paths),
        }
    }
}

fn risk_of_writing(paths: &[PathBuf]) -> Risk {
    let target = |path: &PathBuf| Target {
        path: path.clone(),
        access: Access::Write,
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
    risk.targets.extend(other.targets);
    risk.targets.sort();
    risk.targets.dedup();
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.append(&mut more);
}
