//! The styles in `assets/themes`, and which of them suits a terminal.

use std::collections::BTreeMap;
use std::time::Duration;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::Token;

/// A terminal that cannot tell its background says so at once. Only one that is silent costs this much.
const QUERY_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThemeName {
    Dark,
    Light,
    Ansi,
    Mono,
}

/// Which colours the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Few,
    /// The 6 by 6 by 6 of a terminal with 256.
    Cube,
    Full,
}

#[derive(Deserialize)]
struct ThemeFile {
    styles: BTreeMap<String, String>,
    #[serde(default)]
    palettes: BTreeMap<String, BTreeMap<String, [String; 2]>>,
}

macro_rules! theme {
    ($($role:ident)*) => {
        /// A style for each role. One that a theme leaves out is plain.
        #[derive(Clone, Debug)]
        pub struct Theme { depth: Depth, $(pub $role: Style),* }

        impl Theme {
            fn from_roles(depth: Depth, style_of: impl Fn(&str) -> Style) -> Self {
                Self { depth, $($role: style_of(stringify!($role))),* }
            }
        }
    };
}

theme! {
    strong muted faint accent border focused_border focused_title selection idle_selection key badge
    good warning danger info found removed_line removed_word added_line added_word
    comment keyword string constant function type_name property heading
}

impl Theme {
    /// Goes by `DOOVER_THEME`, `NO_COLOR` and `TERM`, and asks the terminal for its background if that is still open.
    pub fn for_terminal(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let term = variable("TERM").unwrap_or_default();
        let depth = match variable("COLORTERM").as_deref() {
            Some("truecolor" | "24bit") => Depth::Full,
            _ if term.ends_with("-direct") => Depth::Full,
            _ => Depth::Cube,
        };
        let name = match variable("DOOVER_THEME").as_deref() {
            _ if variable("NO_COLOR").is_some() => ThemeName::Mono,
            Some("dark") => ThemeName::Dark,
            Some("light") => ThemeName::Light,
            Some("ansi") => ThemeName::Ansi,
            Some("mono") => ThemeName::Mono,
            _ if depth != Depth::Full && !term.contains("256color") => ThemeName::Ansi,
            _ => by_background(),
        };
        Self::named(name, depth)
    }

    pub fn named(name: ThemeName, depth: Depth) -> Self {
        let (source, palette) = match name {
            ThemeName::Dark => (include_str!("../../../assets/themes/colour.toml"), "dark"),
            ThemeName::Light => (include_str!("../../../assets/themes/colour.toml"), "light"),
            ThemeName::Ansi => (include_str!("../../../assets/themes/ansi.toml"), ""),
            ThemeName::Mono => (include_str!("../../../assets/themes/mono.toml"), ""),
        };
        let file: ThemeFile = toml::from_str(source).expect("the shipped themes are valid");
        let colour = |word: &str| {
            let listed = file
                .palettes
                .get(palette)
                .and_then(|palette| palette.get(word));
            let spelling = listed.map_or(word, |both| &both[usize::from(depth != Depth::Full)]);
            spelling
                .parse()
                .expect("the shipped themes name only known colours")
        };
        let depth = match name {
            ThemeName::Ansi | ThemeName::Mono => Depth::Few,
            ThemeName::Dark | ThemeName::Light => depth,
        };
        Self::from_roles(depth, |role| {
            file.styles
                .get(role)
                .map_or(Style::new(), |words| parse_style(words, colour))
        })
    }

    /// The nearest colour to a picture's, if the terminal has enough to show one.
    pub fn pixel(&self, [red, green, blue]: [u8; 3]) -> Option<Color> {
        // The cube's levels are 0, and then 95 to 255 in steps of 40.
        let level = |value: u8| {
            if value < 48 {
                0
            } else {
                ((value - 35) / 40).max(1)
            }
        };
        match self.depth {
            Depth::Few => None,
            Depth::Cube => Some(Color::Indexed(
                16 + 36 * level(red) + 6 * level(green) + level(blue),
            )),
            Depth::Full => Some(Color::Rgb(red, green, blue)),
        }
    }

    pub fn token(&self, token: Token) -> Style {
        match token {
            Token::Plain => Style::new(),
            Token::Comment => self.comment,
            Token::Keyword => self.keyword,
            Token::String => self.string,
            Token::Constant => self.constant,
            Token::Function => self.function,
            Token::Type => self.type_name,
            Token::Property => self.property,
            Token::Heading => self.heading,
        }
    }
}

fn by_background() -> ThemeName {
    let mut options = QueryOptions::default();
    options.timeout = QUERY_PATIENCE;
    match terminal_colorsaurus::theme_mode(options) {
        Ok(ThemeMode::Light) => ThemeName::Light,
        _ => ThemeName::Dark,
    }
}

fn parse_style(words: &str, colour: impl Fn(&str) -> Color) -> Style {
    let mut style = Style::new();
    let mut words = words.split(' ');
    while let Some(word) = words.next() {
        style = match (word, Modifier::from_name(&word.to_ascii_uppercase())) {
            ("on", _) => words.next().map_or(style, |word| style.bg(colour(word))),
            (_, Some(modifier)) => style.add_modifier(modifier),
            _ => style.fg(colour(word)),
        };
    }
    style
}
