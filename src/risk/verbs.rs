//! Whether the arguments of a program that no rule describes ask it to destroy something.
//!
//! Command-line clients name a thing and a verb, in either order: `nats stream purge JOBS`. The first
//! verb decides, so `tool search delete` only searches.

use crate::text::words::is_among;

const DESTROYS: &str = "del delete decommission deprovision destroy drop erase expunge nuke obliterate purge rb \
    revoke rmdir rmr teardown terminate truncate unpublish wipe flushall flushdb";
/// These also have tame uses, such as to clear a build's cache.
const MAY_DESTROY: &str = "archive cancel cleanup clear deactivate deallocate deregister detach disable disassociate discard disconnect dissociate \
    drain empty evict expire flush forget invalidate kill overwrite prune refund remove reset retire rm roll rollback rotate suspend taint \
    unassign unbind undeploy uninstall unregister unset unsubscribe untag void yank";
/// These make one side like another, and so remove what only that side had.
const MIRRORS: &str = "mirror sync";
/// These mostly make something new, but after a word of `STORED` they write over it.
const OVERWRITES: &str = "apply clone copy import load push replace restore revert";
const STORED: &str = "backup backups database databases dataset datasets db dns env metadata mysql pg postgres \
    schema secret secrets snapshot snapshots sql table tables variables vars zone";
const OTHER_VERBS: &str = "add analyze ask build cat chat check compile complete completion completions convert count create describe \
    diff doc docs echo edit exec explain export find fmt format gen generate get grep help info init inspect install lint list \
    logs ls make man new open plan preview print query read render run scaffold search serve show start status tail test \
    validate view watch";
const DESTROYING_FLAGS: &str = "delete destroy drop expunge purge remove revoke wipe";
/// What tools for the project itself remove and can make again.
const REMADE: &str = "artifacts build builds cache caches console dep dependencies dependency deps dist hook hooks imports \
    lockfile module modules orphans output outputs package packages plugin plugins temp tmp unused venv";
/// With one of these a call only says what it would do.
const PREVIEWS: &str = "--help -help --dry-run --dryrun --dry --what-if -WhatIf --version";
/// The word after one of these is text or a name, whatever it says.
const TAKE_TEXT: &str = "-e -g -k -m -t --description --event --filter --grep --label --message --name --pattern --query --reason \
    --search --status --tag --text --title --type";
const NAME_A_SERVICE: &str = "--account --api-key --bootstrap-server --bucket --cluster --endpoint --host --org --profile --region \
    --server --token --url --zone";
/// A verb after more words than this is part of a name or a sentence.
const MAX_WORDS_BEFORE_VERB: usize = 5;

/// The words in `env:unset`, `delete-job`, `delete_queue` or `deleteIndex`.
pub(super) fn words_in(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Destroys,
    MayDestroy,
    Mirrors,
    Other,
}

impl Verb {
    fn of_word(word: &str) -> Option<Self> {
        let lists = [
            (DESTROYS, Self::Destroys),
            (MAY_DESTROY, Self::MayDestroy),
            (MIRRORS, Self::Mirrors),
            (OTHER_VERBS, Self::Other),
        ];
        lists
            .into_iter()
            .find(|(list, _)| is_among(list, word))
            .map(|(_, verb)| verb)
    }

    /// The verb that an operand starts or ends with. A path, a file's name or a sentence has none.
    fn of_operand(operand: &str) -> Option<Self> {
        if !operand
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_:.".contains(c))
        {
            return None;
        }
        if is_run_together(operand) {
            return Some(Self::Destroys);
        }
        let words = words_in(operand);
        let first = Self::of_word(words.first()?).filter(|_| !operand.contains('.'));
        let last = Self::of_word(words.last()?);
        // In `run:delete` and `logs:delete` the first word is a noun.
        if operand.contains(':') {
            last.or(first)
        } else {
            first.or(last)
        }
    }
}

/// `deletetable`, `rrdelete`; not `deleted`, `undelete` or `delete.py`.
fn is_run_together(word: &str) -> bool {
    let is_made_with = |verb: &str| {
        word.strip_prefix(verb).is_some_and(|noun| noun.len() > 2)
            || word.strip_suffix(verb).is_some_and(|noun| noun != "un")
    };
    word.bytes().all(|byte| byte.is_ascii_lowercase())
        && ["delete", "purge", "truncate"]
            .into_iter()
            .any(is_made_with)
}

/// Whether a program's own name says that it destroys, as `kafka-delete-records` does.
fn is_named_for_it(program: &str) -> bool {
    let words = words_in(program);
    is_run_together(program)
        || words.len() > 1
            && words
                .iter()
                .any(|word| is_among("delete destroy purge wipe", word) || word == "Remove")
}

/// The operands that may be subcommands. What follows a flag may be its value, as in `--env test`,
/// so there a harmless verb does not count.
fn subcommands(arguments: &[String]) -> Vec<&str> {
    let mut words = Vec::new();
    let mut previous = "";
    for argument in arguments {
        let may_be_value = previous.starts_with('-') && !previous.contains('=');
        let is_passed_over = argument.starts_with('-')
            || is_among(TAKE_TEXT, previous)
            || may_be_value
                && matches!(
                    Verb::of_operand(argument),
                    Some(Verb::Other | Verb::Mirrors)
                );
        if !is_passed_over {
            words.push(argument.as_str());
        }
        previous = argument;
    }
    words
}

fn has_destroying_flag(arguments: &[String]) -> bool {
    let flags: Vec<&str> = arguments
        .iter()
        .filter(|argument| argument.starts_with('-'))
        .filter_map(|flag| flag.split('=').next())
        .collect();
    let names_a_service = flags.iter().any(|flag| is_among(NAME_A_SERVICE, flag))
        || arguments.iter().any(|argument| argument.contains("://"));
    let destroys = |flag: &&str| match &words_in(flag)[..] {
        [only] if is_among(DESTROYING_FLAGS, only) => true,
        // Such a flag mostly tunes a local tool, as `--remove-comments` does.
        [first, ..] if is_among(DESTROYING_FLAGS, first) || first == "reset" => {
            names_a_service && !names_what_is_remade(flag)
        }
        _ => false,
    };
    flags.iter().any(destroys)
}

fn names_what_is_remade(word: &str) -> bool {
    let mut nouns = words_in(word)
        .into_iter()
        .filter(|part| Verb::of_word(part).is_none_or(|verb| verb == Verb::Other));
    !word.contains('/')
        && nouns
            .next_back()
            .is_some_and(|noun| is_among(REMADE, &noun))
}

/// `is_local_file` tells whether a word names a file that is here, and so is saved.
pub(super) fn ask_to_destroy(
    program: &str,
    arguments: &[String],
    is_local_file: impl Fn(&str) -> bool,
) -> bool {
    let own = arguments
        .split(|argument| argument == "--")
        .next()
        .unwrap_or_default();
    let is_preview = |argument: &String| is_among(PREVIEWS, argument.trim_end_matches("=true"));
    if own.iter().any(is_preview) || own.last().is_some_and(|last| last == "-h") {
        return false;
    }
    let words = subcommands(own);
    if is_named_for_it(program) || cleans_stored_data(&words) || overwrites_stored_data(&words) {
        return true;
    }
    let verbs: Vec<Option<Verb>> = words
        .iter()
        .take(MAX_WORDS_BEFORE_VERB + 1)
        .map(|word| Verb::of_operand(word))
        .collect();
    let Some(at) = deciding_verb(&words, &verbs) else {
        return has_destroying_flag(own) && !are_local_files(&words, &is_local_file);
    };
    let objects = &words[at + 1..];
    let is_local = !takes_a_file_of_orders(own) && are_local_files(objects, &is_local_file);
    match verbs[at] {
        Some(Verb::Destroys) => !is_local,
        Some(Verb::MayDestroy) => !is_local && !is_tame(&words, at),
        Some(Verb::Mirrors) => {
            let has_both_sides_here = is_local && objects.len() > 1;
            let is_noun = verbs.get(at + 1) == Some(&Some(Verb::Other));
            !(has_both_sides_here || is_noun || is_tame(&words, at))
        }
        Some(Verb::Other) | None => false,
    }
}

/// Then a file that is named says what to destroy, and is not itself destroyed.
fn takes_a_file_of_orders(arguments: &[String]) -> bool {
    let flags = ["-f", "--file", "--filename", "--config"];
    arguments.iter().any(|word| flags.contains(&word.as_str()))
}

/// Whether the verb at `at` acts on what can be made again, or on a setting in a file of the person's.
fn is_tame(words: &[&str], at: usize) -> bool {
    let mut around = words.iter().take(at + 2);
    at == 1 && words[0] == "config" || around.any(|word| names_what_is_remade(word))
}

/// The place of the first verb. One that is also a noun, as in `query delete 12`, gives way to the next word.
fn deciding_verb(words: &[&str], verbs: &[Option<Verb>]) -> Option<usize> {
    let first = verbs.iter().position(Option::is_some)?;
    let may_be_noun = is_among(
        "build check doc docs export list logs plan query run view",
        words[first],
    ) || words_in(words[first]).len() > 1;
    let is_followed = matches!(
        verbs.get(first + 1),
        Some(Some(Verb::Destroys | Verb::MayDestroy))
    ) && words.len() > first + 2;
    Some(first + usize::from(may_be_noun && is_followed && verbs[first] == Some(Verb::Other)))
}

fn are_local_files(words: &[&str], is_local_file: impl Fn(&str) -> bool) -> bool {
    !words.is_empty()
        && words
            .iter()
            .all(|word| word.contains(['.', '/']) && is_local_file(word))
}

/// To `clean` is mostly to remove build output, unless a word for stored data follows.
fn cleans_stored_data(words: &[&str]) -> bool {
    let is_stored_data = |word: &str| {
        word.ends_with("data") && !word.ends_with("metadata") || is_among("database db index", word)
    };
    words
        .windows(2)
        .any(|pair| pair[0] == "clean" && is_stored_data(pair[1]))
}

/// `db import`, `env:clone`, `pg:backups:restore`; not `repo clone`, nor `help db import`.
fn overwrites_stored_data(words: &[&str]) -> bool {
    let leading = words.iter().take(MAX_WORDS_BEFORE_VERB + 1);
    let parts: Vec<&str> = leading
        .flat_map(|word| word.split(':'))
        .take_while(|part| Verb::of_word(part).is_none())
        .collect();
    parts
        .windows(2)
        .any(|pair| is_among(STORED, pair[0]) && is_among(OVERWRITES, pair[1]))
}

/// Whether the input of a program is orders, one to a line, of which one destroys: `update delete www A`.
pub(super) fn has_destroying_order(input: &str) -> bool {
    const LONGEST_INPUT: usize = 2000;
    let destroys = |line: &str| {
        let line = line.trim_start().trim_start_matches("update ");
        line.split_once(' ')
            .is_some_and(|(verb, _)| is_among("del delete destroy disable purge", verb))
    };
    input.len() <= LONGEST_INPUT && input.lines().any(destroys)
}
