#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod maths;

fn main() -> std::process::ExitCode {
    doover::cli::main()
}
