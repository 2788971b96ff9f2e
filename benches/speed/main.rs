//! Times whole processes in turn, and prints medians and ratios as Markdown.
//!
//!     cargo bench --bench speed -- --peer PATH [SECTION...]
//!
//! Everything happens in a scratch folder, with a scratch home and store. The commands of a corpus are never run.

mod commands;
mod databases;
mod deletes;
mod floor;
mod replay;
mod rig;
mod rivals;
mod scale;
#[allow(dead_code)]
#[path = "../../tests/support/servers.rs"]
mod servers;
mod shapes;
mod storage;
mod tracing;
mod tree;
mod watched;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// Beside the peer, a shadow git repository and the bare system calls
    Rivals,
    /// Large trees, files and journals
    Scale,
    /// Deletes that are too large to copy. It needs 11 GB
    Deletes,
    /// Trees of other shapes, and those given with --tree
    Shapes,
    /// A PostgreSQL database, beside pg_dump and pg_restore
    Databases,
    /// Very large projects, which have a watcher, beside shadow git
    Watched,
    /// Every subcommand, on a small and a large history
    Commands,
    /// What following a command's file calls adds to it
    Tracing,
    /// The hooks around each command of --corpus
    Replay,
    /// What the store takes, and writing, reading and rebuilding it
    Storage,
}

#[derive(Parser)]
pub struct Options {
    /// The sections to run [default: all]
    sections: Vec<Section>,
    /// The binary of the crate doover 0.2.3
    #[arg(long)]
    peer: Option<PathBuf>,
    /// An earlier build of doover, which `rivals`, `replay`, `scale` and `shapes` time in turn with this one
    #[arg(long)]
    earlier: Option<PathBuf>,
    /// The binary to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_doover"))]
    binary: PathBuf,
    /// Where to make the scratch folder, and so which file system to time
    #[arg(long)]
    dir: Option<PathBuf>,
    /// A real tree to copy and time; may be repeated
    #[arg(long)]
    tree: Vec<PathBuf>,
    /// JSON lines, each with a `command`
    #[arg(long)]
    corpus: Option<PathBuf>,
    /// The sizes of the watched projects
    #[arg(long, value_delimiter = ',', default_value = "200000,1000000")]
    files: Vec<usize>,
    /// The git that keeps their shadow repositories. Only a recent one has fsmonitor on Linux
    #[arg(long, default_value = "git")]
    git: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    if floor::run_if_asked() {
        return;
    }
    let options = Options::parse();
    for section in Section::value_variants()
        .iter()
        .filter(|section| options.sections.is_empty() || options.sections.contains(section))
    {
        match section {
            Section::Rivals => rivals::run(&options),
            Section::Databases => databases::run(&options),
            Section::Scale => scale::run(&options),
            Section::Deletes => deletes::run(&options),
            Section::Shapes => shapes::run(&options),
            Section::Watched => watched::run(&options),
            Section::Commands => commands::run(&options),
            Section::Storage => storage::run(&options),
            Section::Tracing => tracing::run(&options),
            Section::Replay => replay::run(&options),
        }
    }
}
