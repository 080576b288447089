//! The benchmark of the conversion from cells to CRS.

use anyhow::{Context, Result};
use ceed::Crs;

use super::{Ceres, Jacobian};
use crate::machine::Machine;
use crate::table::{Table, Target, cell, duration, percent, rate, times};
use crate::timing::{alone, interleaved, making, per_call};
use crate::{floor, probe};

/// The arguments of `ceed-bench crs`.
#[derive(clap::Args)]
pub struct Options {
    /// A BAL file, or scene:CAMERASxOBSERVATIONS [default: scene:1000x5250000; on a CPU, scene:200x500000]
    problem: Option<String>,
}

/// Times the structure and the refreshes, and prints their tables.
pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let rounds = machine.rounds();
    let default = if machine.device.is_some() { "scene:1000x5250000" } else { "scene:200x500000" };
    let jacobian = Jacobian::load(options.problem.as_deref().unwrap_or(default))?;
    let mut peer = machine.peer(|| jacobian.peer(machine.folder()));
    print!("{}", structure(machine, &jacobian, peer.as_mut(), rounds)?);
    if peer.is_some() {
        println!("  Ceres' time is that of Problem::Evaluate with a CRS Jacobian less that without one.");
        println!("  It is an upper bound on Ceres' internal conversion, which has no public interface.");
    }
    println!();
    print!("{}", refreshes(machine, &jacobian, peer, rounds)?);
    Ok(())
}

fn structure(
    machine: &Machine,
    jacobian: &Jacobian,
    mut peer: Option<&mut Ceres>,
    rounds: usize,
) -> Result<Table> {
    let (ceed, pattern) = (&machine.ceed, || jacobian.pattern(&jacobian.cells.cell_positions));
    let medians =
        interleaved(if peer.is_some() { 5 } else { 3 }, rounds, false, |k, _| match (k, &mut peer) {
            (3, Some(peer)) => peer.process.number(&[b"Jacobian 1\n"]),
            (4, Some(peer)) => peer.process.number(&[b"Gradient 1\n"]),
            (0, _) => making(ceed, pattern),
            (1, _) => making(ceed, || ceed.crs::<f64>(&pattern()?)),
            _ => making(ceed, || ceed.partitioned_crs::<f64>(&pattern()?, jacobian.points)),
        });
    let medians = medians.into_iter().collect::<Result<Vec<_>>>()?;
    let theirs = peer.map(|peer| (format!("{}, with values", peer.name), medians[3] - medians[4]));

    let mut table = Table::default();
    table.push(["structure", "time", "ns an entry", "speed-up", "target"].map(String::from).into());
    let per_entry = |seconds: f64| format!("{:.3}", 1e9 * seconds / jacobian.values.len() as f64);
    let mut push = |label: &str, seconds: f64, compared: bool| {
        let speedup = theirs.as_ref().filter(|_| compared).map(|(_, theirs)| theirs / seconds);
        let verdict = (compared && machine.device.is_some()).then(|| Target::Speedup(5.0).judge(speedup));
        machine.note(label, seconds, Some("Ceres").zip(speedup.map(|ratio| ratio * seconds)), None);
        table.push(vec![
            label.into(),
            duration(seconds),
            per_entry(seconds),
            cell(speedup, times),
            verdict.unwrap_or_default(),
        ]);
    };
    push("CellPattern::new", medians[0], false);
    push("that and one matrix", medians[1], true);
    push("that and E and F", medians[2], true);
    if let Some((name, seconds)) = theirs {
        table.push(vec![name, duration(seconds), per_entry(seconds)]);
    }
    Ok(table)
}

fn refreshes(machine: &Machine, jacobian: &Jacobian, peer: Option<Ceres>, rounds: usize) -> Result<Table> {
    let (ceed, plain) = (&machine.ceed, &jacobian.values[..]);
    let raw = machine.device.map(|device| floor::pinned_rate(device, bytemuck::cast_slice(plain), rounds));
    let (raw, bytes) = (raw.transpose()?, size_of_val(plain) as f64);
    let mut pinned = ceed.pinned_buffer(if raw.is_some() { plain.len() } else { 0 })?;
    let mut sources = vec![("slice", plain, 0.6)];
    if raw.is_some() {
        pinned.copy_from_slice(plain);
        sources.insert(0, ("pinned", &pinned, 0.9));
    }

    let mut table = Table::default();
    let floor_name = if raw.is_some() { "of the raw copy" } else { "of copy" };
    table.push(["values", "from", "time", "rate", floor_name, "target"].map(String::from).into());
    if let Some(raw) = raw {
        let row = ["the driver's raw copy".into(), "pinned".into(), duration(bytes / raw), rate(raw)];
        table.push(row.into());
    }
    let mut measure = |label: &str, set_values: &mut dyn FnMut(&[f64]) -> ceed::Result<()>| -> Result<()> {
        for &(source, values, least) in &sources {
            let seconds =
                alone(rounds, |calls| Ok(per_call(calls, || ceed.synchronize(), || set_values(values))?))?;
            let of_floor = bytes / seconds / raw.unwrap_or(machine.copy_rate / 2.0);
            let as_copied = (of_floor * seconds * machine.copy_rate) as usize;
            machine.note(&format!("{label}, from {source}"), seconds, None, Some(as_copied));
            let verdict =
                (raw.is_some() && bytes >= 1e9).then(|| Target::Fraction(least).judge(Some(of_floor)));
            let figures =
                [duration(seconds), rate(bytes / seconds), percent(of_floor), verdict.unwrap_or_default()];
            table.push([label.into(), source.into()].into_iter().chain(figures).collect());
        }
        Ok(())
    };

    // With all of E's cells first, E and F are each in CRS order, and the whole is not.
    let pattern = jacobian.pattern(&jacobian.cells.cell_positions)?;
    let mut whole: Crs = ceed.crs(&pattern)?;
    measure("one matrix, placed", &mut |values| whole.set_values(values))?;
    if let Some(mut peer) = peer {
        let (ours, theirs) =
            (probe::checksum(whole.matrix().values())?, peer.process.number(&[b"Checksum 0\n"])?);
        probe::compare(ours, theirs, 1e-10).context("the CRS values")?;
    }
    drop(whole);
    let alternating: Vec<u32> =
        (0..2 * jacobian.observations() as u32).map(|k| 12 * k - 6 * (k % 2)).collect();
    for (label, pattern) in
        [("E and F, placed", jacobian.pattern(&alternating)?), ("E and F, direct", pattern)]
    {
        let mut parts = ceed.partitioned_crs(&pattern, jacobian.points)?;
        measure(label, &mut |values| parts.set_values(values))?;
    }
    Ok(table)
}
