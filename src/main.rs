fn main() -> std::process::ExitCode {
    doover::cli::main()
}
