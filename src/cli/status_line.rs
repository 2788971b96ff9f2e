//! `status --line`.

use anyhow::Result;
use serde_json::json;

use super::output::{Out, RED};
use super::{Context, Exit};
use crate::recover::{self, browse};
use crate::store::journal::Filter;
use crate::text::only_copies;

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
    let (gone, undo) = store.read(|| browse::recently_gone(&store, here.project))?;

    let line = match (undo, newest) {
        (Some(id), _) => {
            let about = if gone.is_estimate { "about " } else { "" };
            format!(
                "doover: {about}{} gone (doover undo {id})",
                only_copies(gone.count)
            )
        }
        (None, Some(id)) => format!("doover: recorded up to #{id}"),
        (None, None) => "doover: nothing recorded here".to_owned(),
    };
    if context.json {
        out.json(
            &json!({ "line": line, "only_copies_gone": gone.count, "undo": undo, "newest": newest }),
        )?;
    } else if gone.count > 0 {
        out.styled_line(RED, line)?;
    } else {
        out.line(line)?;
    }
    Ok(Exit::Done)
}
