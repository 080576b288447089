//! Assembles the Jacobian of the mass balances, row by row.
//!
//! The balance of a phase in cell `i`, in surface volumes a second, is
//!
//! ```text
//! R_i = V_i (b S)_i / dt  +  sum_j T_ij m_upwind (p_i - p_j + buoyancy)  +  W_i m_i (p_i - p_well)
//! ```
//!
//! with pore volume `V`, transmissibility `T`, mobility `m` and well index `W`. The gas equation
//! also counts the gas dissolved in the oil.

use super::fluid::{self, DENSITY, OIL, PRESSURE};
use super::grid::Grid;
use super::rock::{self, CELL_SIZE, Cell};
use super::{BlockSystem, Reservoir, wells};
use crate::random::Noise;
use crate::{Cause, memory};

/// The time step in seconds. It sets the difficulty: a longer step weakens the diagonal.
pub(super) const TIME_STEP: f64 = 7.5 * 86_400.0;
const GRAVITY: f64 = 9.81;
/// The share of a phase's buoyancy in oil that capillary pressure does not balance.
const UNBALANCED_BUOYANCY: f64 = 0.05;
/// A producer's pressure below that of its cell.
pub(super) const DRAWDOWN: f64 = 1e5;
/// The scale of the right-hand side, as a share of a cell's contents per time step.
const IMBALANCE: f64 = 1e-3;
/// The correlation lengths of the right-hand side, in cells.
const IMBALANCE_LENGTHS: [f64; 3] = [20.0, 20.0, 10.0];

/// Derivatives of a cell's balances by a cell's unknowns. Shape `[phase][unknown]`.
pub(super) type Block = [[f64; 3]; 3];

pub(super) fn assemble(grid: &Grid, reservoir: &Reservoir) -> Result<BlockSystem, Cause> {
    let seed = reservoir.seed;
    let block_bytes = size_of::<Block>() + size_of::<u32>();
    let cell_bytes = rock::BYTES_PER_CELL + size_of::<[f64; 3]>() + size_of::<u32>();
    memory::check_available(
        grid.blocks as u128 * block_bytes as u128 + grid.cells as u128 * cell_bytes as u128,
    )?;
    let mut blocks: Vec<Block> = memory::with_capacity(grid.blocks)?;
    let mut columns = memory::with_capacity(grid.blocks)?;
    let mut row_offsets = memory::with_capacity(grid.cells + 1)?;
    let cells = rock::cells(grid, seed)?;

    row_offsets.push(0);
    for ((i, cell), position) in cells.iter().enumerate().zip(grid.positions()) {
        let mut diagonal = storage_and_well(cell, position);
        for axis in (0..3).rev().filter(|&axis| position[axis] > 0) {
            let j = i - grid.strides[axis];
            columns.push(j as u32);
            blocks.push(by_component(outflow(cell, &cells[j], axis, -1.0, &mut diagonal)));
        }
        let slot = blocks.len();
        columns.push(i as u32);
        blocks.push(Block::default());
        for axis in (0..3).filter(|&axis| position[axis] + 1 < grid.shape[axis]) {
            let j = i + grid.strides[axis];
            columns.push(j as u32);
            blocks.push(by_component(outflow(cell, &cells[j], axis, 1.0, &mut diagonal)));
        }
        blocks[slot] = by_component(diagonal);
        row_offsets.push(blocks.len() as u32);
    }
    let wells = wells::drill(grid, &cells, reservoir, |cell, inflow| {
        let first = row_offsets[cell] as usize;
        let before = columns[first..].iter().take_while(|&&column| column as usize != cell).count();
        blocks[first + before].iter_mut().zip(inflow).for_each(|(row, slopes)| add(row, slopes));
    })?;
    Ok(BlockSystem {
        block_size: 3,
        row_offsets,
        columns,
        values: blocks.into_flattened().into_flattened(),
        rhs: imbalance(grid, &cells, seed)?,
        wells,
    })
}

/// The derivatives of the terms that involve no neighbour.
fn storage_and_well(cell: &Cell, position: [usize; 3]) -> Block {
    let rate = cell.pore_volume / TIME_STEP;
    let mut block = [0, 1, 2].map(|phase| (cell.state.content(phase) * rate).slopes);
    if let Some(well_index) = rock::producer_index(cell, position) {
        add_inflow(cell, well_index, &mut block);
    }
    block
}

/// Differentiates the flow from `cell` into a producer: adds the derivatives by the cell's unknowns to
/// `block`, and returns each phase's flow per drawdown.
pub(super) fn add_inflow(cell: &Cell, well_index: f64, block: &mut Block) -> [f64; 3] {
    [0, 1, 2].map(|phase| {
        let conductance = cell.state.mobility(phase) * well_index;
        add(&mut block[phase], (conductance * DRAWDOWN).slopes);
        block[phase][PRESSURE] += conductance.value;
        conductance.value
    })
}

/// Differentiates the flow from `cell` to its neighbour on `side` (-1 or 1) of `axis`: adds the
/// derivatives by the cell's unknowns to `diagonal`, and returns those by the neighbour's.
#[inline]
fn outflow(cell: &Cell, neighbour: &Cell, axis: usize, side: f64, diagonal: &mut Block) -> Block {
    let transmissibility = rock::transmissibility(cell, neighbour, axis);
    let descent = if axis == 2 { side * CELL_SIZE[2] } else { 0.0 };
    let mut coupling = Block::default();
    for phase in 0..3 {
        let weight = UNBALANCED_BUOYANCY * GRAVITY * (DENSITY[phase] - DENSITY[OIL]);
        let drive = cell.state.pressure - neighbour.state.pressure + weight * descent;
        // A tie goes to the cell with the lower index, so that both rows see the same flux.
        let (upwind, upwind_row) = if drive > 0.0 || (drive == 0.0 && side > 0.0) {
            (cell, &mut diagonal[phase])
        } else {
            (neighbour, &mut coupling[phase])
        };
        let conductance = upwind.state.mobility(phase) * transmissibility;
        add(upwind_row, (conductance * drive).slopes);
        diagonal[phase][PRESSURE] += conductance.value;
        coupling[phase][PRESSURE] -= conductance.value;
    }
    coupling
}

/// The right-hand side: regions that hold too much or too little, as at the start of a time step.
fn imbalance(grid: &Grid, cells: &[Cell], seed: u64) -> Result<Vec<f64>, Cause> {
    let regional = Noise::new(seed, "imbalance").field(grid, IMBALANCE_LENGTHS)?;
    let local = ["oil imbalance", "water imbalance", "gas imbalance"].map(|name| Noise::new(seed, name));
    let mut rhs = memory::with_capacity(3 * grid.cells)?;
    for ((cell, regional), position) in cells.iter().zip(regional).zip(grid.positions()) {
        let rate = IMBALANCE * cell.pore_volume / TIME_STEP;
        rhs.extend(fluid::components(
            [0, 1, 2]
                .map(|phase| rate * cell.state.content(phase).value * (regional + local[phase].at(position))),
        ));
    }
    Ok(rhs)
}

/// Turns the balances of the phases into those of the components.
pub(super) fn by_component(block: Block) -> Block {
    let columns = [0, 1, 2].map(|unknown| fluid::components(block.map(|row| row[unknown])));
    [0, 1, 2].map(|equation| columns.map(|column| column[equation]))
}

fn add(row: &mut [f64; 3], slopes: [f64; 3]) {
    for (entry, slope) in row.iter_mut().zip(slopes) {
        *entry += slope;
    }
}
