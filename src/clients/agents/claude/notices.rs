//! Claude Code reports the end of a background command as if the person had sent a prompt.

use crate::clients::Happening;
use crate::clients::endings::number_after;

const OPENING: &str = "<task-notification>";

pub(super) fn read_prompt(prompt: &str) -> Happening {
    match prompt.trim_start().strip_prefix(OPENING) {
        Some(notices) => Happening::BackgroundEnded {
            calls: notices.split(OPENING).filter_map(ended_call).collect(),
        },
        None => Happening::Prompt {
            text: prompt.to_owned(),
        },
    }
}

/// The id and exit status of the call, if the notice says that it is over.
fn ended_call(notice: &str) -> Option<(String, Option<i32>)> {
    let stated = element(notice, "summary")
        .and_then(|summary| number_after(summary.rsplit('"').next()?, "exit code "));
    let status = match element(notice, "status")? {
        "running" | "pending" => return None,
        "completed" => stated.or(Some(0)),
        _ => stated,
    };
    Some((element(notice, "tool-use-id")?.to_owned(), status))
}

fn element<'a>(notice: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = notice.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}
