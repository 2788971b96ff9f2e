//! `cat`.

use anyhow::{Context as _, Result, bail};
use bstr::ByteSlice;

use super::output::Out;
use super::{Context, Exit, arguments};
use crate::model::Body;
use crate::recover::{self, Side};
use crate::text::diff::{MAX_TEXT_BYTES, is_text};
use crate::text::{visible_bytes, visible_path};

pub(super) fn cat(context: &Context, arguments: &arguments::Cat, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let action = store
        .journal()
        .action(context.action_at(&store, arguments.id)?)?;
    let path = context.locate(&arguments.path);
    let side = if arguments.after {
        Side::After
    } else {
        Side::Before
    };
    let state = recover::file_at(&store, &action, &path, side)?;

    let name = visible_path(&arguments.path);
    let when = match side {
        Side::Before => format!("before #{}", action.id),
        Side::After => format!("after #{}", action.id),
    };
    let node = state
        .node()
        .with_context(|| format!("there was no {name} {when}"))?;
    if let Body::Link(target) = &node.body {
        bail!("{when}, {name} was a link to {}", visible_bytes(target));
    }
    if !node.is_file() {
        bail!(
            "{when}, {name} was not a file; `doover show {}` lists what changed",
            action.id
        );
    }
    let failure = || format!("cannot give {name} as it was {when}");
    if !out.is_terminal {
        return recover::write_file(&store, &path, node, out.stream())
            .with_context(failure)
            .map(|()| Exit::Done);
    }
    let mut bytes = Vec::new();
    if node.size() <= MAX_TEXT_BYTES as u64 {
        recover::write_file(&store, &path, node, &mut bytes).with_context(failure)?;
    }
    if bytes.len() as u64 != node.size() || !is_text(&bytes) {
        bail!("{name} is binary or too large for a terminal; send it to a file with `> NAME`");
    }
    for line in bytes.lines() {
        let cells: Vec<_> = line.split_str("\t").map(visible_bytes).collect();
        out.line(cells.join("\t"))?;
    }
    Ok(Exit::Done)
}
