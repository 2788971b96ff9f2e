//! Lists of words that are written as one string, with blanks between them.

/// Whether the list has the word, in either case.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|listed| listed.eq_ignore_ascii_case(word))
}
