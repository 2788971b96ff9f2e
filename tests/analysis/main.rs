//! What analysis says a command puts at risk. Only `differential` runs anything.

mod awkward_input;
mod differential;
mod far_away;
mod git;
mod grammar;
mod guesses;
mod programs;
mod rule_examples;
mod scratch;
mod shell_language;
mod substitutions;
mod tool_calls;
mod unlinking;
mod user_rules;
mod zsh;
