//! The recovery console: keys in, frames out. No SQL and no recovery logic.
//!
//! ```text
//! key ──▶ act ──▶ state ──▶ draw ──▶ frame
//!                 │   ▲
//!               load  │       `load` asks for whatever the state now lacks,
//!                 ▼   │       and each answer changes the state again
//!                 work
//! ```
//!
//! The thread that draws never opens the store, so input never waits.

mod act;
mod console;
mod draw;
mod keys;
mod load;
mod state;
mod terminal;
mod work;

pub use console::{Console, Launch};
pub use keys::manual as key_manual;
pub use terminal::run;
