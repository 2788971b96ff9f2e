//! What each stretch of a line is, by syntect's grammars.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use syntect::easy::HighlightLines;
use syntect::highlighting::{Color, StyleModifier, Theme, ThemeItem};
use syntect::parsing::{SyntaxReference, SyntaxSet};

use super::{LONG_LINE, Paint};

/// To reach a line, at most this many before it are parsed. What began further up, such as a very long comment, is missed.
const LOOK_BACK: usize = 300;
const MOST_COMMAND_LINES: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Plain,
    Comment,
    Keyword,
    String,
    Constant,
    Function,
    Type,
    Property,
    Heading,
}

const SCOPES: [(Token, &str); 9] = [
    (
        Token::Plain,
        "keyword.operator, meta.interpolation, meta.template.expression, string.unquoted.argument",
    ),
    (Token::Comment, "comment, markup.quote"),
    (
        Token::Keyword,
        "keyword, storage, keyword.operator.word, keyword.operator.logical, variable.language",
    ),
    (Token::String, "string, markup.raw"),
    (
        Token::Constant,
        "constant, support.constant, variable.parameter.option, markup.bold, markup.italic",
    ),
    (
        Token::Function,
        "entity.name.function, support.function, variable.function, entity.name.tag, markup.underline",
    ),
    (
        Token::Type,
        "entity.name, entity.other.inherited-class, support.type, support.class, variable.other.readwrite.shell",
    ),
    (
        Token::Property,
        "entity.other.attribute-name, meta.mapping.key string, support.type.property-name, meta.annotation",
    ),
    (Token::Heading, "markup.heading, entity.name.section"),
];

struct Grammars {
    set: SyntaxSet,
    /// Its "colours" are places in [`SCOPES`].
    classifier: Theme,
}

fn grammars() -> &'static Grammars {
    static GRAMMARS: OnceLock<Grammars> = OnceLock::new();
    GRAMMARS.get_or_init(|| {
        let item = |((_, scopes), place): (&(Token, &str), u8)| ThemeItem {
            scope: scopes.parse().expect("the selectors are valid"),
            style: StyleModifier {
                foreground: Some(Color {
                    r: place,
                    ..Color::BLACK
                }),
                ..StyleModifier::default()
            },
        };
        let classifier = Theme {
            scopes: SCOPES.iter().zip(0..).map(item).collect(),
            ..Theme::default()
        };
        Grammars {
            set: two_face::syntax::extra_newlines(),
            classifier,
        }
    })
}

/// By the file's whole name, its extension, or its first line.
pub(super) fn language_of(name: &Path, text: &[u8]) -> Option<&'static SyntaxReference> {
    let set = &grammars().set;
    let by_name = [name.file_name(), name.extension()].into_iter().flatten();
    by_name
        .filter_map(|part| set.find_syntax_by_extension(part.to_str()?))
        .next()
        .or_else(|| {
            let first_line = text[..text.len().min(LONG_LINE)].lines().next()?;
            set.find_syntax_by_first_line(first_line.to_str().ok()?)
        })
}

/// Reads lines of one text, cheaply if they are asked for in order.
pub(super) struct Reader<'t> {
    text: &'t [u8],
    language: &'static SyntaxReference,
    parser: HighlightLines<'static>,
    parsed_to: usize,
}

impl<'t> Reader<'t> {
    pub(super) fn new(text: &'t [u8], language: &'static SyntaxReference) -> Self {
        Self {
            text,
            language,
            parser: HighlightLines::new(language, &grammars().classifier),
            parsed_to: 0,
        }
    }

    /// Where each token of the line ends. `None` once it is no longer wanted.
    pub(super) fn tokens(
        &mut self,
        line: Range<usize>,
        is_wanted: &dyn Fn() -> bool,
    ) -> Option<Vec<(usize, Token)>> {
        let passed_over = &self.text[self.parsed_to..line.start];
        if let Some(line_end) = memchr::memrchr_iter(b'\n', passed_over).nth(LOOK_BACK) {
            *self = Self {
                parsed_to: self.parsed_to + line_end + 1,
                ..Self::new(self.text, self.language)
            };
        }
        let mut tokens = Vec::new();
        for line in self.text[self.parsed_to..line.end].lines_with_terminator() {
            tokens = is_wanted().then(|| self.parse(line).unwrap_or_default())?;
        }
        self.parsed_to = line.end;
        Some(tokens)
    }

    fn parse(&mut self, line: &[u8]) -> Option<Vec<(usize, Token)>> {
        let line = (line.len() <= LONG_LINE).then_some(line)?.to_str().ok()?;
        let mut end = 0;
        let stretches = self.parser.highlight_line(line, &grammars().set).ok()?;
        let tokens = stretches.into_iter().map(|(style, text)| {
            end += text.len();
            (end, SCOPES[usize::from(style.foreground.r)].0)
        });
        Some(tokens.collect())
    }
}

/// The paint for each line of a shell command. The lines of a very long one that are left over stay plain.
pub fn paint_command(command: &str) -> Vec<Paint> {
    let Some(shell) = language_of(Path::new("sh"), b"") else {
        return Vec::new();
    };
    let mut reader = Reader::new(command.as_bytes(), shell);
    let paint = |line: &str| Paint {
        tokens: reader
            .parse(format!("{line}\n").as_bytes())
            .unwrap_or_default(),
        ..Paint::default()
    };
    command
        .lines()
        .take(MOST_COMMAND_LINES)
        .map(paint)
        .collect()
}

/// The licence of each bundled grammar, as Markdown.
pub fn grammar_licenses() -> String {
    let listing = two_face::acknowledgement::listing();
    let sections = listing.for_syntaxes().iter().map(|license| {
        format!(
            "## {}\n\n{}\n\n",
            license.rel_path.display(),
            license.text.trim()
        )
    });
    sections.collect()
}
