//! The console: its frames on a test backend, and the real program in a pseudo-terminal.

mod command_line;
mod demo;
mod driver;
mod finding;
mod manual;
mod odd_content;
mod pty;
mod recovering;
mod reviewing;
mod sizes_and_themes;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod views;
mod worth;
