//! Linearises producers that have unknowns of their own.
//!
//! A segment `s` holds a mixture, as a cell does, and passes it to its outlet at the reservoir rate `Q`:
//!
//! ```text
//! 0 = (V / dt + Q_s) (b S)_s  -  sum_inlets Q_i (b S)_i  -  sum_perforations W m (p_cell - p_s)
//! 0 = p_s - p_outlet - friction Q_s²
//! ```
//!
//! The top segment has the well's control in place of the second equation. A standard well is one segment.

use std::ops::Range;

use ceed_core::{Perforations, WellMatrix, WellSet};

use super::Reservoir;
use super::assembly::{Block, DRAWDOWN, TIME_STEP, add_inflow, by_component};
use super::fluid::{self, GAS, PRESSURE, REFERENCE_PRESSURE, SHRINKAGE, State};
use super::grid::Grid;
use super::rock::{self, Cell};
use super::trajectory::{self, Stretch};
use crate::error::invalid;
use crate::random::Noise;
use crate::{Cause, memory};

/// The unknowns of a segment: 0 water fraction, 1 pressure in Pa, 2 gas fraction, 3 rate in m³/s.
/// Its equations are a cell's three balances, and its pressure drop or the well's control.
pub const WELL_DIM: usize = 4;
/// The index of the rate among the unknowns, and of the pressure drop among the equations.
const RATE: usize = 3;
const WATER: usize = 1;

/// The volume of a segment.
const VOLUME: f64 = 1.5;
/// The pressure lost in a segment, over the squared rate: Darcy–Weisbach for 50 m of 0.2 m pipe.
const FRICTION: f64 = 2e6;
/// The same for the tubing, from the top segment to the surface.
const TUBING_FRICTION: f64 = 100.0 * FRICTION;
/// The scale of the right-hand side, as a share of the terms of its equation.
const IMBALANCE: f64 = 1e-2;
/// More than a well takes for each cell that it passes through, and than its arrays' own size.
const BYTES_PER_STRETCH: u64 = 1024;

/// One well's part of the system `[A Cᵀ; B D] [x; x_w] = [r; r_w]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Well {
    /// Segment `s` has the perforations `segment_offsets[s]..segment_offsets[s + 1]`. A standard well
    /// has one segment.
    pub segment_offsets: Vec<u32>,
    /// The cell of each perforation. Wells may share cells.
    pub cells: Vec<u32>,
    /// B. Shape `[perforations][WELL_DIM][3]`.
    pub b: Vec<f64>,
    /// C, in the same shape.
    pub c: Vec<f64>,
    /// D.
    pub d: Coupling,
    /// r_w. Shape `[segments][WELL_DIM]`.
    pub rhs: Vec<f64>,
}

impl Well {
    /// Adds it to a set, and returns where its unknowns are among those of all wells.
    pub fn add_to(&self, set: &mut WellSet) -> ceed_core::Result<Range<usize>> {
        let [b, c] = [&self.b, &self.c]
            .map(|blocks| Perforations::by_segment(&self.segment_offsets, &self.cells, blocks));
        let d = match &self.d {
            Coupling::Dense(values) => WellMatrix::Dense(values),
            Coupling::Csc { offsets, rows, values } => WellMatrix::Csc { offsets, rows, values },
        };
        set.add(WELL_DIM, b, c, d)
    }
}

/// A well's D: the derivatives of its equations by its own unknowns.
#[derive(Clone, Debug, PartialEq)]
pub enum Coupling {
    /// That of a standard well, row-major.
    Dense(Vec<f64>),
    /// That of a multisegment well, in scalar compressed columns. Blocks are stored whole, zeros too.
    Csc {
        /// Where each column starts, and where the last ends.
        offsets: Vec<u32>,
        /// The row of each value, ascending in a column.
        rows: Vec<u32>,
        /// The values.
        values: Vec<f64>,
    },
}

/// Shape `[equation][unknown]`.
type WellBlock = [[f64; WELL_DIM]; WELL_DIM];

/// What a well keeps constant.
#[derive(Clone, Copy, PartialEq)]
enum Control {
    Rate,
    TubingHeadPressure,
}

#[derive(Clone, Default)]
struct Segment {
    outlet: Option<usize>,
    /// The flow of each phase through its own perforations, per drawdown.
    conductance: [f64; 3],
    /// The reservoir volumes of each phase that leave it in a second.
    outflow: [f64; 3],
}

/// Makes the wells, and hands `add_to_diagonal` what each perforation adds to its cell's block of A.
pub(super) fn drill(
    grid: &Grid,
    cells: &[Cell],
    &Reservoir { seed, standard, multisegment, .. }: &Reservoir,
    mut add_to_diagonal: impl FnMut(usize, Block),
) -> Result<Vec<Well>, Cause> {
    let mut wells = Vec::new();
    for (drilling, segmented, part) in [(standard, false, "perforation"), (multisegment, true, "segment")] {
        if drilling.count == 0 {
            continue;
        } else if drilling.length == 0 {
            return Err(invalid!("a well needs at least one {part}"));
        } else if drilling.length > u32::MAX as usize / (3 * WELL_DIM * WELL_DIM) {
            return Err(Cause::TooLarge(format!("{} {part}s do not fit 32-bit indices", drilling.length)));
        }
        let bytes = drilling.length as u64 * BYTES_PER_STRETCH;
        memory::check_available(bytes.saturating_mul(drilling.count as u64).into())?;
        for number in 0..drilling.count {
            let path =
                if segmented { trajectory::tree } else { trajectory::bore }(grid, number, drilling.length);
            let (mut well, segments) = perforate(cells, &path, segmented, &mut add_to_diagonal);
            let control = if number % 2 == 0 { Control::Rate } else { Control::TubingHeadPressure };
            let mut blocks = couple(&segments, control);
            well.d = if segmented { compress(&mut blocks) } else { Coupling::Dense(blocks[0].1.concat()) };
            let noise = Noise::new(seed, part);
            well.rhs = imbalance(&segments, control, |segment, k| noise.at([number, segment, k]));
            wells.push(well);
        }
    }
    Ok(wells)
}

/// A well with its B and C, and the flow through its segments.
fn perforate(
    cells: &[Cell],
    path: &[Stretch],
    segmented: bool,
    add_to_diagonal: &mut impl FnMut(usize, Block),
) -> (Well, Vec<Segment>) {
    let mut segments = vec![Segment::default(); if segmented { path.len() } else { 1 }];
    let (mut segment_offsets, mut perforated) = (vec![0; segments.len() + 1], Vec::new());
    let (mut b, mut c) = (Vec::new(), Vec::new());
    // As in Flow, the top of several segments has no perforation.
    for (k, stretch) in path.iter().enumerate().skip(usize::from(segments.len() > 1)) {
        let (cell, mut inflow) = (&cells[stretch.cell], Block::default());
        let conductance = add_inflow(cell, rock::well_index(cell), &mut inflow);
        let inflow = by_component(inflow);
        add_to_diagonal(stretch.cell, inflow);
        b.extend(inflow.as_flattened().iter().map(|slope| -slope).chain([0.0; 3]));
        let by_pressure = fluid::components(conductance).map(|slope| -slope);
        c.extend((0..WELL_DIM).flat_map(|unknown| if unknown == PRESSURE { by_pressure } else { [0.0; 3] }));
        perforated.push(stretch.cell as u32);

        let (s, outlet) = if segmented { (k, stretch.outlet) } else { (0, None) };
        segment_offsets[s + 1] = perforated.len() as u32;
        segments[s].outlet = outlet;
        for phase in 0..3 {
            segments[s].conductance[phase] += conductance[phase];
            segments[s].outflow[phase] += conductance[phase] * DRAWDOWN / SHRINKAGE[phase];
        }
    }
    for s in (0..segments.len()).rev() {
        if let Segment { outlet: Some(outlet), outflow, .. } = segments[s] {
            segments[outlet].outflow.iter_mut().zip(outflow).for_each(|(sum, flow)| *sum += flow);
        }
    }
    let d = Coupling::Dense(Vec::new());
    (Well { segment_offsets, cells: perforated, b, c, d, rhs: Vec::new() }, segments)
}

/// The blocks of D, each with its `[column, row]`.
fn couple(segments: &[Segment], control: Control) -> Vec<([usize; 2], WellBlock)> {
    let mut blocks = Vec::new();
    for (s, segment) in segments.iter().enumerate() {
        let rate = segment.rate();
        let mut diagonal = segment.transport(rate + VOLUME / TIME_STEP);
        for (row, conductance) in diagonal.iter_mut().zip(fluid::components(segment.conductance)) {
            row[PRESSURE] += conductance;
        }
        diagonal[RATE] = match (segment.outlet, control) {
            (Some(_), _) => [0.0, 1.0, 0.0, -2.0 * FRICTION * rate],
            (None, Control::TubingHeadPressure) => [0.0, 1.0, 0.0, -2.0 * TUBING_FRICTION * rate],
            (None, Control::Rate) => [0.0, 0.0, 0.0, 1.0],
        };
        blocks.push(([s, s], diagonal));
        if let Some(outlet) = segment.outlet {
            let mut by_outlet = WellBlock::default();
            by_outlet[RATE][PRESSURE] = -1.0;
            blocks.push(([outlet, s], by_outlet));
            blocks.push(([s, outlet], segment.transport(rate).map(|row| row.map(|slope| -slope))));
        }
    }
    blocks
}

fn compress(blocks: &mut [([usize; 2], WellBlock)]) -> Coupling {
    blocks.sort_unstable_by_key(|&(place, _)| place);
    let (mut offsets, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
    for column in blocks.chunk_by(|a, b| a.0[0] == b.0[0]) {
        for unknown in 0..WELL_DIM {
            for ([_, row], block) in column {
                rows.extend((0..WELL_DIM).map(|equation| (row * WELL_DIM + equation) as u32));
                values.extend(block.map(|equation| equation[unknown]));
            }
            offsets.push(rows.len() as u32);
        }
    }
    Coupling::Csc { offsets, rows, values }
}

/// r_w, from a number `noise(segment, equation)` of variance 1.
fn imbalance(segments: &[Segment], control: Control, noise: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let of_segment = |(s, segment): (usize, &Segment)| {
        let share = |equation| IMBALANCE * noise(s, equation);
        let inflows = [0, 1, 2].map(|phase| share(phase) * segment.conductance[phase] * DRAWDOWN);
        let scale = match (segment.outlet, control) {
            (Some(_), _) => FRICTION * segment.rate() * segment.rate(),
            (None, Control::TubingHeadPressure) => DRAWDOWN,
            (None, Control::Rate) => segment.rate(),
        };
        fluid::components(inflows).into_iter().chain([share(RATE) * scale])
    };
    segments.iter().enumerate().flat_map(of_segment).collect()
}

impl Segment {
    fn rate(&self) -> f64 {
        self.outflow.iter().sum()
    }

    /// The derivatives of the components in `volume` of its mixture, where `volume` grows with its rate.
    fn transport(&self, volume: f64) -> WellBlock {
        let [water, gas] = [WATER, GAS].map(|phase| self.outflow[phase] / self.rate());
        let mixture = State { water, gas, pressure: REFERENCE_PRESSURE - DRAWDOWN };
        let contents = [0, 1, 2].map(|phase| mixture.content(phase));
        let by_mixture = by_component(contents.map(|content| (content * volume).slopes));
        let by_rate = fluid::components(contents.map(|content| content.value));
        let mut block = WellBlock::default();
        for ((row, [water, pressure, gas]), rate) in block.iter_mut().zip(by_mixture).zip(by_rate) {
            *row = [water, pressure, gas, rate];
        }
        block
    }
}
