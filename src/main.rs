use std::process::ExitCode;

fn main() -> ExitCode {
    ms365_mcp::cli::main()
}
