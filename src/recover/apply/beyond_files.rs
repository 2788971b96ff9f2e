//! The steps that are not files. Each kind of resource writes its own.

use anyhow::Result;

use super::{Progress, Results};
use crate::recover::{Plan, Warning};
use crate::resources::{Written, writes_by_kind};
use crate::store::Store;

/// An error stops the restore before anything is written.
pub(super) fn prepare(store: &Store, plan: &Plan) -> Result<()> {
    writes_by_kind(&plan.steps).try_for_each(|(kind, steps)| kind.prepare(store, &steps))
}

/// Adds a warning to the plan for each subject that is not now what was written to it.
pub(super) fn write(store: &Store, plan: &mut Plan, progress: &Progress) -> Results {
    let mut results = Results::new();
    for (kind, steps) in writes_by_kind(&plan.steps) {
        for (step, written) in steps.iter().zip(kind.write(store, &steps)) {
            if let Written::Became(state) = &written
                && !kind.is_same(&step.subject, state, &step.target)
            {
                plan.warnings.push(Warning::Differs(step.subject.clone()));
            }
            if !matches!(written, Written::AsPlanned) {
                results.insert(step.subject.clone(), written);
            }
        }
        progress.advance(steps.len());
    }
    results
}
