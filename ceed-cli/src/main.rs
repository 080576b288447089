//! The `ceed` command: lists backends, checks them, describes matrices and solves linear systems.

mod arguments;
mod backends;
mod conformance;
mod duration;
mod failure;
mod info;
#[cfg(unix)]
mod limits;
mod output;
mod plugins;
mod progress;
mod solve;
mod source;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use tracing_subscriber::filter::LevelFilter;

use arguments::{Arguments, Command};
use failure::Failure;
use output::Output;
use progress::Progress;

fn main() -> ExitCode {
    let Arguments { command, json, verbose } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return refuse(&error),
    };
    if verbose > 0 {
        let level =
            [LevelFilter::INFO, LevelFilter::DEBUG, LevelFilter::TRACE][usize::from(verbose.min(3)) - 1];
        let log = tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr);
        log.with_timer(tracing_subscriber::fmt::time::uptime()).log_internal_errors(false).init();
    }
    #[cfg(unix)]
    limits::catch(
        bare(Failure::out_of_memory("out of memory on the host"), matches!(command, Command::Solve(_))),
        json,
    );
    let progress = || Progress::new(verbose == 0);
    let output = match command {
        Command::Backends(files) => plugins::load(&files).map_or_else(Output::from, |_| backends::run()),
        Command::Conformance(options) => conformance::run(&options, progress()).unwrap_or_else(Output::from),
        Command::Info(input) => info::run(&input, progress()),
        Command::Solve(options) => return solve::run(&options, progress(), |output| output.print(json)),
    };
    output.print(json)
}

/// Shows help or a usage error. The command line did not parse, so its words alone tell whether the
/// caller expects JSON, and of which shape.
fn refuse(error: &clap::Error) -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).take_while(|word| word != "--").collect();
    let asked = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
    if asked || !words.iter().any(|word| word == "--json") {
        let _ = error.print();
        return ExitCode::from(if asked { 0 } else { 2 });
    }
    let text = error.to_string();
    let complaint = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let failure = Failure::usage(complaint.split_whitespace().collect::<Vec<_>>().join(" "));
    let command = words.iter().find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    bare(failure, command.is_some_and(|command| command == "solve")).print(true)
}

/// A failure with no facts, but with all the keys of `solve` if that is the command.
fn bare(failure: Failure, solves: bool) -> Output {
    if solves { solve::Summary::default().into_output(Some(failure)) } else { Output::from(failure) }
}
