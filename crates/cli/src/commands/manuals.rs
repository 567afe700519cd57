use clap::Command;
use evidence_model::Status;
use evidence_model::words::suggest;
use evidence_model::{Error, Result};

use crate::output;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  evidence completions bash > ~/.local/share/bash-completion/completions/evidence"
)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print a man page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  evidence man > ~/.local/share/man/man1/evidence.1\n  evidence man run | man -l -"
)]
pub struct Man {
    /// The page of this command instead of the main one
    command: Option<String>,
}

pub fn completions(args: Completions, mut cli: Command) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "evidence", &mut script);
    output::print(&String::from_utf8_lossy(&script)).map(|()| Status::Pass)
}

pub fn man(args: Man, mut cli: Command) -> Result<Status> {
    cli.build();
    let command = match &args.command {
        None => &cli,
        Some(name) => cli.find_subcommand(name).ok_or_else(|| {
            Error::BadInput(format!(
                "there is no command `{name}`; {}",
                suggest(name, cli.get_subcommands().map(Command::get_name))
            ))
        })?,
    };
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    output::print(&String::from_utf8_lossy(&page)).map(|()| Status::Pass)
}
