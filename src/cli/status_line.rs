//! `status --line`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{Out, RED};
use super::{Context, Exit};
use crate::model::ActionId;
use crate::recover;
use crate::recover::browse::{self, Gone};
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::only_copies;

#[derive(Default)]
struct News {
    newest: Option<ActionId>,
    gone: Gone,
    /// The newest action whose loss still stands.
    undo: Option<ActionId>,
}

impl News {
    fn of(store: &Store, project: Option<PathBuf>) -> Result<Self> {
        let journal = store.journal();
        if let Some(project) = &project
            && !journal.knows_of(project)?
        {
            return Ok(Self::default());
        }
        let (gone, undo) = browse::recently_gone(store, project.clone())?;
        let here = Filter {
            project,
            ..Filter::default()
        };
        let newest = journal.newest(&here, |_| Ok(true))?.map(|action| action.id);
        Ok(Self { newest, gone, undo })
    }
}

/// It is drawn with every prompt, so it leaves running actions as they were last seen.
pub(super) fn status_line(context: &Context, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let project = recover::project_here(&store, &context.cwd)?;
    let News { newest, gone, undo } = store.read(|| News::of(&store, project))?;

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
