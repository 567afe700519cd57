//! The `evidence` command.

mod built_in;
mod commands;
mod exit;
mod github;
mod options;
mod output;
mod portable;
mod scaffold;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::*;
use evidence_engine::valgrind;

const EXAMPLES: &str = "Examples:
  evidence time 'sleep 0.01' 'sleep 0.02'
  evidence init list_orders --with python
  evidence check";

/// Turns performance claims into checked evidence.
#[derive(Parser)]
#[command(name = "evidence", version, max_term_width = 100, after_help = [EXAMPLES, exit::HELP].join("\n\n"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::Args),
    Run(run::Args),
    Check(check::Args),
    Time(time::Args),
    Compare(compare::Args),
    Report(report::Args),
    Docs(docs::Args),
    Validate(validate::Args),
    Init(init::Args),
    Completions(manuals::Completions),
    Man(manuals::Man),
}

fn main() -> ExitCode {
    // Our own children skip the parser: they start often, and the supervisor must stay small.
    let words: Vec<String> =
        std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_, evidence_process::SUBCOMMAND, ..] => return evidence_process::serve(),
        [_, built_in::SUBCOMMAND, name, ..] => return built_in::serve(name),
        [_, first, ..] if valgrind::is_launch(first) => return valgrind::launch(),
        _ => {}
    }
    exit::code(match Cli::parse().command {
        Command::List(args) => list::execute(args),
        Command::Run(args) => run::execute(args),
        Command::Check(args) => check::execute(args),
        Command::Compare(args) => compare::execute(args),
        Command::Docs(args) => docs::execute(args),
        Command::Time(args) => time::execute(args),
        Command::Init(args) => init::execute(args),
        Command::Completions(args) => manuals::completions(args, Cli::command()),
        Command::Man(args) => manuals::man(args, Cli::command()),
        Command::Report(args) => report::execute(args),
        Command::Validate(args) => validate::execute(args),
    })
}
