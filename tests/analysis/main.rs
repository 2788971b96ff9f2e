//! What analysis says a command puts at risk. Only `differential` runs anything.

mod rule_examples;
mod scratch;
