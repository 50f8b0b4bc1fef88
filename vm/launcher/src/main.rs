//! The `midden` command, with the built-in collectors.

fn main() -> std::process::ExitCode {
    midden::main(midden_collectors::COLLECTORS)
}
