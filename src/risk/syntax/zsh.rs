//! The forms of a parameter that only zsh has: `$f:h`, `${f:t:r}`, `$a[2]`, `$=words` and `${${f:t}:r}`.

/// Its parts are flat text.
pub(crate) struct ZshParameter<'s> {
    /// Any of `=`, `~` and `^`.
    pub switches: &'s str,
    /// A name, a digit, `@`, or the placeholder of a nested expansion.
    pub base: &'s str,
    pub subscript: Option<&'s str>,
    pub modifiers: Vec<Modifier<'s>>,
    /// How much of the source it takes.
    pub length: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Modifier<'s> {
    Letter(char),
    /// `:h2`, the first parts of a path.
    Head(usize),
    /// `:t2`, its last parts.
    Tail(usize),
    Replace {
        old: &'s str,
        new: &'s str,
        most: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Braces {
    Inside,
    Without,
}

impl<'s> ZshParameter<'s> {
    /// The parameter at the start of what follows a `$`, if bash would read it otherwise.
    pub(crate) fn after_dollar(source: &'s str) -> Option<Self> {
        let parameter = Self::read(source, Braces::Without)?;
        (parameter.has_switch_or_modifier() || parameter.subscript.is_some()).then_some(parameter)
    }

    /// A whole `${...}`, if bash would read it otherwise.
    pub(crate) fn in_braces(flat: &'s str) -> Option<Self> {
        let inside = flat.strip_prefix("${")?.strip_suffix('}')?;
        let parameter = Self::read(inside, Braces::Inside)?;
        let has_range = parameter.subscript.is_some_and(|index| index.contains(','));
        let is_zsh =
            parameter.has_switch_or_modifier() || has_range || parameter.base.contains('$');
        (is_zsh && parameter.length == inside.len()).then_some(parameter)
    }

    fn has_switch_or_modifier(&self) -> bool {
        !self.switches.is_empty() || !self.modifiers.is_empty()
    }

    fn read(source: &'s str, braces: Braces) -> Option<Self> {
        let mut rest = source;
        let switches = take_while(&mut rest, |c| "=~^".contains(c));
        let base = take_base(&mut rest, braces)?;
        let subscript = take_subscript(&mut rest);
        let modifiers = std::iter::from_fn(|| take_modifier(&mut rest, braces)).collect();
        Some(Self {
            switches,
            base,
            subscript,
            modifiers,
            length: source.len() - rest.len(),
        })
    }
}

fn take<'s>(rest: &mut &'s str, length: usize) -> &'s str {
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken
}

fn take_while<'s>(rest: &mut &'s str, fits: impl Fn(char) -> bool) -> &'s str {
    take(rest, rest.find(|c| !fits(c)).unwrap_or(rest.len()))
}

fn take_base<'s>(rest: &mut &'s str, braces: Braces) -> Option<&'s str> {
    Some(match rest.chars().next()? {
        '0'..='9' | '@' => take(rest, 1),
        '$' if braces == Braces::Inside && rest.starts_with("${") => {
            take(rest, rest.find('}')? + 1)
        }
        'a'..='z' | 'A'..='Z' | '_' => take_while(rest, |c| c.is_ascii_alphanumeric() || c == '_'),
        _ => return None,
    })
}

fn take_subscript<'s>(rest: &mut &'s str) -> Option<&'s str> {
    let mut after = rest.strip_prefix('[')?;
    let index = take_while(&mut after, |c| {
        c.is_ascii_alphanumeric() || "_,+-$#@*".contains(c)
    });
    *rest = after.strip_prefix(']').filter(|_| !index.is_empty())?;
    Some(index)
}

fn take_modifier<'s>(rest: &mut &'s str, braces: Braces) -> Option<Modifier<'s>> {
    let mut after = rest.strip_prefix(':')?;
    let modifier = if let Some(replacement) = after.strip_prefix("gs") {
        after = replacement;
        take_replacement(&mut after, usize::MAX)?
    } else {
        let letter = after
            .chars()
            .next()
            .filter(|&c| "aAPhtrelquQs".contains(c))?;
        after = &after[1..];
        let takes_count = braces == Braces::Inside && matches!(letter, 'h' | 't');
        let count = take_while(&mut after, |c| takes_count && c.is_ascii_digit()).parse();
        match (letter, count) {
            ('s', _) => take_replacement(&mut after, 1)?,
            ('h', Ok(count @ 1..)) => Modifier::Head(count),
            ('t', Ok(count @ 1..)) => Modifier::Tail(count),
            _ => Modifier::Letter(letter),
        }
    };
    *rest = after;
    Some(modifier)
}

/// Reads `/old/new/`, whose last mark may be left out.
fn take_replacement<'s>(rest: &mut &'s str, most: usize) -> Option<Modifier<'s>> {
    let mark = rest.chars().next().filter(|&c| "/:#%,@+=_".contains(c))?;
    let is_plain = |c: char| c != mark && (c.is_alphanumeric() || "/._-+,@%=~".contains(c));
    take(rest, 1);
    let old = take_while(rest, is_plain);
    *rest = rest.strip_prefix(mark).filter(|_| !old.is_empty())?;
    let new = take_while(rest, is_plain);
    *rest = rest.strip_prefix(mark).unwrap_or(rest);
    Some(Modifier::Replace { old, new, most })
}

/// The length of the `<1-10>` that `source` starts with, a pattern for numbers.
pub(super) fn number_range_length(source: &str) -> Option<usize> {
    let digits = |c: char| c.is_ascii_digit();
    let to = source
        .strip_prefix('<')?
        .trim_start_matches(digits)
        .strip_prefix('-')?;
    let rest = to.trim_start_matches(digits).strip_prefix('>')?;
    Some(source.len() - rest.len())
}

/// The length of the `(a|b)` or the qualifiers such as `(N.)` that `source` starts with.
pub(super) fn group_length(source: &str) -> Option<usize> {
    let mut rest = source.strip_prefix('(')?;
    let inside = take_while(&mut rest, |c| {
        c.is_alphanumeric() || "|.,@/*?^-[]_".contains(c)
    });
    (!inside.is_empty() && rest.starts_with(')')).then_some(inside.len() + 2)
}
