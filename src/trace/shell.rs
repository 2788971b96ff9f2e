//! The few lines that run in the command's own shell, bash or zsh. None prints, fails, or leaves a variable behind, and
//! each does nothing if doover is gone.

use std::path::Path;

use anyhow::{Context, Result};

use super::Run;
use super::format::FOR_THE_SHELL;
use crate::settings::Settings;

/// The words after `doover hook` with which a shell reports its start and its end.
pub(crate) const START: &str = "--shell-starts";
pub(crate) const END: &str = "--shell-ends";

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn quoted_path(path: &Path) -> Result<String> {
    let text = path.to_str();
    Ok(quoted(text.with_context(|| {
        format!("{} is not valid UTF-8", path.display())
    })?))
}

/// The shell's variables may name another store than the hooks' do.
fn call(settings: &Settings, word: &str, session: &str) -> Result<String> {
    let home = quoted_path(&settings.home)?;
    let program = quoted_path(&std::env::current_exe()?)?;
    Ok(format!(
        "DOOVER_HOME={home} {program} hook {word} {}",
        quoted(session)
    ))
}

/// In a sandbox where `waiting` cannot be written, nothing of ours could be.
pub(super) fn prelude(settings: &Settings, session: &str, waiting: &Path) -> Result<String> {
    let script = r#""${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}""#;
    Ok(format!(
        r#"if [ -w {} ]; then {{ eval "$({} "$$" {script} </dev/null)" || :; }} 2>/dev/null; fi"#,
        quoted_path(waiting)?,
        call(settings, START, session)?,
    ))
}

/// Each shell loads the library as if it were a module of its own, finds that it is none, and goes on with it in place.
pub(crate) fn load_library(run: &Run) -> Result<String> {
    let library = quoted_path(&run.folder.join(FOR_THE_SHELL))?;
    let folder = quoted_path(&run.folder)?;
    let module = FOR_THE_SHELL.trim_end_matches(".so");
    let in_zsh = format!(
        "() {{ local -a module_path; module_path=({folder}); builtin zmodload {module}; }}"
    );
    Ok(format!(
        r#"if [ -n "${{ZSH_VERSION-}}" ]; then eval {}; else builtin enable -f {library} doover; fi || :"#,
        quoted(&in_zsh)
    ))
}

/// A command in the background has no post hook at its end, so its shell reports that itself.
pub(crate) fn report_the_end(
    settings: &Settings,
    session: &str,
    key: &str,
    run: &Run,
) -> Result<String> {
    let run = run.name();
    let report = call(settings, END, session)?;
    let action =
        format!(r#"{{ {report} {key} {run} "$?" </dev/null >/dev/null || :; }} 2>/dev/null"#);
    Ok(format!("trap {} EXIT", quoted(&action)))
}

/// All that `script` hands to `eval`. The client runs the command that way, after some code of its own.
pub(super) fn commands_in(script: &str) -> impl Iterator<Item = String> {
    const MARK: &str = " eval ";
    /// The command may hold the mark too, and each try reads to its end.
    const MOST_TRIES: usize = 16;
    let places = script.match_indices(MARK).take(MOST_TRIES);
    places.filter_map(|(at, _)| shlex::Shlex::new(&script[at + MARK.len()..]).next())
}

#[cfg(test)]
mod tests {
    use super::{commands_in, quoted};

    #[test]
    fn the_command_is_found_among_the_clients_own_code() {
        for command in [
            "rm a",
            "echo \"it's\" && eval 'x' # !\ncat <<'E'\n\\\nE",
            "é\t",
        ] {
            let clients_way = format!("'{}'", command.replace('\'', r#"'"'"'"#));
            for word in [quoted(command), clients_way] {
                let script = format!(
                    "source s || true && {{ eval \"$(x)\"; }}\n: && eval {word} < /dev/null && pwd -P >| f"
                );
                assert!(
                    commands_in(&script).any(|found| found == command),
                    "{script}"
                );
            }
        }
    }
}
