//! The commands. They read flags and wire the other layers together.

pub(crate) mod answers;
mod apply;
mod asking;
mod check;
pub(crate) mod cli;
pub(crate) mod demo;
pub(crate) mod desk;
mod doctor;
mod files;
mod guard;
mod logging;
mod mcp;
mod plan;
mod serve;
mod stopping;

use crate::settings::Format;
use clap::{CommandFactory, Parser};
use cli::Command;
use std::{process::ExitCode, time::Duration};

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(flags) => serve::command(*flags),
        Command::Demo(flags) => serve::run(Format::Text, demo::app(flags)),
        Command::Check(flags) => check::run(&flags),
        Command::Plan(flags) => plan::run(&flags),
        Command::Apply(flags) => apply::run(&flags),
        Command::Get(flags) => asking::get(&flags),
        Command::Why(flags) => asking::why(&flags),
        Command::Mcp(target) => mcp::run(&target),
        Command::Doctor(flags) => doctor::run(flags),
        Command::Guard(flags) => guard::run(&flags),
        Command::Completions { shell } => {
            let output = &mut std::io::stdout();
            clap_complete::generate(shell, &mut Command::command(), "pooldeck", output);
            Ok(ExitCode::SUCCESS)
        }
    };
    result.unwrap_or_else(|error| {
        eprintln!("pooldeck: {error:#}");
        ExitCode::from(2)
    })
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    // Dropping the tasks stops a credential plugin that is still running.
    runtime.shutdown_timeout(Duration::from_millis(500));
    result
}
