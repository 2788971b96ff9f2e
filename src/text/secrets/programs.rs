//! Secrets that only the program tells apart: `-p` is a password to `mysql`, a port to `ssh` and
//! nothing of the kind to `mkdir`.

use std::ops::Range;

use super::arguments::{Arguments, gives};
use super::program_table::{PROGRAMS, Takes};
use super::value::{GLANCE, Value, quote_at, within};
use super::vocabulary::{Kind, kind_of};

/// For each rule, how far it has read, so that none reads any text twice.
pub(super) struct Programs([usize; PROGRAMS.len()]);

impl Default for Programs {
    fn default() -> Self {
        Self([0; PROGRAMS.len()])
    }
}

impl Programs {
    /// If `word` is a program that takes secrets, adds those of its command.
    pub(super) fn find(
        &mut self,
        text: &str,
        word: &Range<usize>,
        secrets: &mut Vec<Range<usize>>,
    ) {
        if text[word.end..].starts_with(['/', '.', ':']) {
            return;
        }
        let name = &text[word.clone()];
        if matches!(name, "-u" | "-U") {
            secrets.extend(beside_user(text, word.end));
        }
        for (&(names, required, takes, _), read) in PROGRAMS.iter().zip(&mut self.0) {
            if word.start < *read || !names.contains(&name) {
                continue;
            }
            let mut arguments = Arguments { text, at: word.end };
            if required
                .split_whitespace()
                .all(|wanted| arguments.any(|argument| gives(&text[argument], wanted)))
            {
                take(takes, word.start, &mut arguments, secrets);
            }
            *read = arguments.at;
        }
    }
}

fn take(takes: Takes, program: usize, arguments: &mut Arguments, secrets: &mut Vec<Range<usize>>) {
    let text = arguments.text;
    match takes {
        Takes::Flag(flags) => {
            let start = arguments.value_of(flags);
            secrets.extend(start.and_then(|start| literal(text, start)));
        }
        Takes::Word(words) => {
            let is_it = |argument: Range<usize>| {
                words.split(' ').any(|word| word == &text[argument.clone()])
            };
            while arguments.any(is_it) {
                secrets.extend(arguments.next().and_then(|next| literal(text, next.start)));
            }
        }
        Takes::Attached(flag) => secrets.extend(attached(flag, arguments)),
        Takes::Pair(flags, mark) => {
            while let Some(start) = arguments.value_of(flags) {
                secrets.extend(in_pair(text, start..arguments.at, mark));
            }
        }
        Takes::Pairs(mark) => {
            for operand in arguments.filter(|argument| is_operand(text, argument)) {
                secrets.extend(in_pair(text, operand, mark));
            }
        }
        Takes::Operand(index) => secrets.extend(operand(index, arguments)),
        Takes::Login(key) => {
            if arguments.any(|argument| text[argument].starts_with(key)) {
                secrets.extend(operand(1, arguments));
            }
        }
        Takes::Input => {
            let echoed = echoed(text, program);
            secrets.extend(echoed.and_then(|last| whole(text, last)));
            secrets.extend(arguments.redirected_input());
        }
        Takes::InputPair => {
            let login = echoed(text, program).filter(|last| is_login(&text[last.clone()]));
            secrets.extend(
                login
                    .into_iter()
                    .flat_map(|login| in_pair(text, login, ':')),
            );
        }
        Takes::IntoFile => secrets.extend(written_to_secret_file(arguments)),
    }
}

/// Neither a flag, nor a redirect, nor the `@script` of a database client.
fn is_operand(text: &str, argument: &Range<usize>) -> bool {
    let word = text[argument.clone()].trim_start_matches(['1', '2']);
    !word.starts_with(['-', '<', '>', '@'])
}

fn operand(index: usize, arguments: &mut Arguments) -> Option<Range<usize>> {
    let text = arguments.text;
    let mut operands = arguments.filter(|argument| !text[argument.start..].starts_with('-'));
    literal(text, operands.nth(index)?.start)
}

fn whole(text: &str, argument: Range<usize>) -> Option<Range<usize>> {
    Value::secret(text, argument.start, |_| true)
}

/// `user:password`, and no address, JSON or sentence.
fn is_login(argument: &str) -> bool {
    !argument.contains([' ', '{', '\n']) && !argument.contains("://")
}

/// Whatever the program, `-u me -p X` gives a password if `X` looks like one.
fn beside_user(text: &str, at: usize) -> Option<Range<usize>> {
    let glance = within(text, at, GLANCE);
    let mut arguments = Arguments { text: glance, at };
    let flag = arguments.nth(1)?;
    let password = arguments
        .next()
        .filter(|_| matches!(&text[flag], "-p" | "-P"))?;
    Value::secret(text, password.start, |value| {
        value.is_mixed() && !value.text.contains([':', '/', '.', '=', ','])
    })
}

/// What `echo` or `printf` writes last to a file such as `token.txt`, `master.key` or `.pgpass`.
fn written_to_secret_file(arguments: &mut Arguments) -> Option<Range<usize>> {
    let text = arguments.text;
    let mut last = None;
    let redirect = loop {
        match arguments.next()? {
            redirect if text[redirect.clone()].starts_with('>') => break redirect,
            argument => last = Some(argument),
        }
    };
    let file = match text[redirect].trim_start_matches('>') {
        "" => &text[arguments.next()?],
        attached => attached,
    };
    let name = file.trim_end_matches(['"', '\'', ')']).rsplit('/').next()?;
    let stem = name.trim_start_matches('.').trim_end_matches(".txt");
    let is_named_so = !stem.contains('.')
        && stem.bytes().all(super::is_word_byte)
        && kind_of(stem).is_some_and(|kind| kind > Kind::Perhaps);
    whole(text, last?).filter(|_| is_named_so || name.ends_with(".key"))
}

/// The value at `start`, unless it is the next flag.
fn literal(text: &str, start: usize) -> Option<Range<usize>> {
    Value::secret(text, start, |value| {
        !value.text.starts_with('-') || value.quote.is_some()
    })
}

fn attached(flag: &str, arguments: &mut Arguments) -> Option<Range<usize>> {
    let text = arguments.text;
    let argument = arguments.find(|argument| text[argument.clone()].starts_with(flag))?;
    let secret = literal(text, argument.start + flag.len())?;
    let value = &text[secret.clone()];
    let is_ports = value.contains(':')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b':');
    (!is_ports && !is_find_option(value)).then_some(secret)
}

/// The secrets in an argument such as `user:password`.
fn in_pair(text: &str, argument: Range<usize>, mark: char) -> Vec<Range<usize>> {
    let quote = quote_at(text, argument.start);
    let user = argument.start + quote.map_or(0, str::len);
    let Some(user_length) = text[user..argument.end.max(user)].find(mark) else {
        return Vec::new();
    };
    let user_end = user + user_length;
    let closing_quote = quote.map_or(0, |_| Value::at(text, argument.start).range.end);
    let password =
        literal(text, user_end + 1).map(|found| found.start..found.end.max(closing_quote));
    // Some services take a key in place of the user, with no password.
    let key = Value::secret(&text[..user_end], user, |user| {
        user.text.len() >= 20 && user.is_random()
    });
    password.into_iter().chain(key).collect()
}

/// In `find . -name mysql -print` the program's name is only an operand.
fn is_find_option(after_p: &str) -> bool {
    ["rint", "rint0", "rintf", "rune", "erm", "ath"].contains(&after_p)
}

/// The last argument of an `echo` or `printf` that is piped into the command that holds `program`.
fn echoed(text: &str, program: usize) -> Option<Range<usize>> {
    let reach = text.ceil_char_boundary(program.saturating_sub(4096));
    let pipe = reach + text[reach..program].rfind(['|', ';', '&'])?;
    let between = text[pipe..program].strip_prefix('|')?.trim_start();
    if between
        .split('\n')
        .rev()
        .skip(1)
        .any(|line| !line.ends_with('\\'))
    {
        return None;
    }
    let source = ["echo ", "printf "]
        .iter()
        .filter_map(|name| Some(reach + text[reach..pipe].rfind(name)? + name.len()))
        .max()?;
    let mut arguments = Arguments {
        text: &text[..=pipe],
        at: source,
    };
    arguments.by_ref().last().filter(|_| arguments.at == pipe)
}
