//! The part of flattening that reads redirects and here-documents.

use super::{Awaited, Level, Scanner};
use crate::risk::syntax::Lifted;

impl Scanner<'_> {
    /// Respells each of zsh's operators, up to `>>&!`, as `>` or `>>`.
    pub(super) fn output_redirect(&mut self, level: &mut Level) -> Option<()> {
        level.in_command = true;
        self.next();
        let appends = self.eat(">");
        let has_ampersand = self.eat("&");
        let has_bang = !self.rest.starts_with("!(") && self.eat("!");
        let has_bar = !has_bang && self.eat("|");
        level.flat += if appends {
            ">>"
        } else if has_ampersand && !has_bang && !has_bar {
            ">&"
        } else {
            ">"
        };
        if has_bang {
            self.after_bang(level)?;
        }
        Some(())
    }

    /// To zsh the `!` of `>!` is part of the operator, and to bash it starts the name. Both files are written.
    fn after_bang(&mut self, level: &mut Level) -> Option<()> {
        let attached = self.word()?;
        let in_zsh = if attached.is_empty() {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            self.word()?
        } else {
            attached.clone()
        };
        if !in_zsh.is_empty() {
            level.flat += &format!(" {in_zsh} 9>");
        }
        level.flat += &format!(" '!'{attached} ");
        Some(())
    }

    pub(super) fn input_redirect(&mut self, level: &mut Level) -> Option<()> {
        level.in_command = true;
        if self.rest.starts_with("<<<") || !self.eat("<<") {
            let operators = ["<<<", "<&", "<>"];
            let operator = operators
                .iter()
                .find(|operator| self.rest.starts_with(**operator));
            level.flat += self.take(operator.map_or(1, |operator| operator.len()));
            return Some(());
        }
        let strips_tabs = self.eat("-");
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let start = self.rest;
        self.word()?;
        let spelled = &start[..start.len() - self.rest.len()];
        if spelled.is_empty() {
            return None;
        }
        level.awaited.push(Awaited {
            index: self.lifted.len(),
            tag: brush_parser::unquote_str(spelled),
            quoted: spelled.contains(['\'', '"', '\\']),
            strips_tabs,
        });
        level.flat += &format!("<<< {} ", self.lift(Lifted::Literal(String::new())));
        Some(())
    }

    pub(super) fn body(&mut self, awaited: &Awaited) -> Option<()> {
        let mut body = String::new();
        while let Some(line) = self.rest.split_inclusive('\n').next() {
            self.take(line.len());
            let line = if awaited.strips_tabs {
                line.trim_start_matches('\t')
            } else {
                line
            };
            if line.strip_suffix('\n').unwrap_or(line) == awaited.tag {
                break;
            }
            body += line;
        }
        // It is handed on as a here-string, which adds the last newline again.
        body.truncate(body.strip_suffix('\n').unwrap_or(&body).len());
        self.lifted[awaited.index] = if awaited.quoted || !body.contains(['$', '`', '\\']) {
            Lifted::Literal(body)
        } else {
            Lifted::Document(self.inner(&body)?.expanding(None)?)
        };
        Some(())
    }
}
