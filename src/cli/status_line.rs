//! `status --line`.

use anyhow::Result;
use serde_json::json;

use super::output::{Out, RED};
use super::{Context, Exit};
use crate::model::Timestamp;
use crate::recover;
use crate::recover::browse::{self, LOSS_IS_NEWS};
use crate::store::journal::Filter;
use crate::text::{When, only_copies};

/// It is drawn with every prompt, so it leaves running actions as they were last seen.
pub(super) fn status_line(context: &Context, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let here = Filter {
        project: recover::project_here(&store, &context.cwd)?,
        ..Filter::default()
    };
    let newest = store
        .journal()
        .newest(&here, |_| Ok(true))?
        .map(|action| action.id);
    let oldest = recover::oldest_since(&store, When::Time(Timestamp::now() - LOSS_IS_NEWS))?;
    let losses = browse::losses(
        &store,
        Filter {
            oldest: Some(oldest),
            ..here
        },
        &|| true,
    )?;
    let gone: usize = losses.iter().map(|loss| loss.count).sum();
    let undo = losses.first().map(|loss| loss.action.id);

    let line = match (undo, newest) {
        (Some(id), _) => format!("doover: {} gone (doover undo {id})", only_copies(gone)),
        (None, Some(id)) => format!("doover: recorded up to #{id}"),
        (None, None) => "doover: nothing recorded here".to_owned(),
    };
    if context.json {
        out.json(
            &json!({ "line": line, "only_copies_gone": gone, "undo": undo, "newest": newest }),
        )?;
    } else if gone > 0 {
        out.styled_line(RED, line)?;
    } else {
        out.line(line)?;
    }
    Ok(Exit::Done)
}
