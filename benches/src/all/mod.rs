//! Runs every benchmark, and sorts what they measured.

mod plan;
mod sheet;

use anyhow::{Result, ensure};
use ceed::Ceed;
use clap::Parser;

use crate::Benchmark;
use crate::machine::{Machine, Settings};
use plan::Size;
use sheet::{Run, Sheet};

/// The arguments of `ceed-bench all`.
#[derive(clap::Args)]
pub struct Options {
    /// Further backends, after that of --resource
    #[arg(long, value_delimiter = ',', value_name = "R,..")]
    and: Vec<String>,
    /// The sizes
    #[arg(long, default_value = "small,large,tenfold", value_delimiter = ',', value_name = "SIZE,..")]
    sizes: Vec<Size>,
    /// Only the cases whose command line contains one of these texts
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "TEXT,..")]
    only: Vec<String>,
}

/// Prints each case's own table, and then each backend's sorted ones. A case that fails does not stop the others.
pub fn run(settings: &Settings, options: &Options) -> Result<()> {
    let mut failures = Vec::new();
    for resource in [&settings.resource].into_iter().chain(&options.and) {
        let mut machine = Machine::open(&Settings { resource: resource.clone(), ..settings.clone() })?;
        let mut sheet = Sheet::default();
        for &size in &options.sizes {
            for (number, case) in plan::cases(size).into_iter().enumerate() {
                let wanted =
                    options.only.is_empty() || options.only.iter().any(|text| case.line.contains(text));
                let benchmark = Benchmark::try_parse_from([""].into_iter().chain(case.line.split(' ')))?;
                let double = !settings.f32 && (case.grows || size != Size::Tenfold);
                for (f32, runs) in [(false, double), (true, case.single && size != Size::Tenfold)] {
                    if !wanted || !runs {
                        continue;
                    }
                    let line = format!("{}{}", case.line, if f32 { " --f32" } else { "" });
                    println!("\n> {line}");
                    machine.settings.f32 = f32;
                    machine.settings.no_peer = settings.no_peer || size == Size::Tenfold;
                    // A new context counts its peak from nothing, and Linux counts the process's from here.
                    machine.ceed = Ceed::new(&machine.resource)?;
                    let counts_host = std::fs::write("/proc/self/clear_refs", "5").is_ok();
                    if let Err(error) = benchmark.run(&machine) {
                        failures.push(format!("{line} --resource {resource}: {error:#}"));
                    }
                    let bytes = [
                        peak_resident_bytes().filter(|_| counts_host).unwrap_or(0),
                        machine.ceed.memory().peak_bytes,
                    ];
                    sheet.runs.push(Run {
                        case: number,
                        size,
                        f32,
                        line,
                        bytes,
                        figures: machine.figures.take(),
                    });
                }
            }
        }
        print!("\n{} ({})\n{sheet}", machine.ceed.resource(), machine.ceed.device());
    }
    ensure!(failures.is_empty(), "these could not be timed:\n{}", failures.join("\n"));
    Ok(())
}

fn peak_resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1)?.parse::<usize>().ok()? << 10)
}
