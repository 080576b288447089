//! A seeded scalar CSR matrix with dense diagonal blocks and a few couplings outside them.

use std::str::FromStr;

use anyhow::{Result, ensure};
use ceed::BlockPattern;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// How far from the diagonal a row's couplings are, on either side.
const COUPLINGS: [usize; 2] = [300, 5000];

/// The smallest and the largest size of a block, written `3` or `8-32`.
#[derive(Clone, Copy)]
pub struct Sizes(pub u8, pub u8);

impl FromStr for Sizes {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (smallest, largest) = text.split_once('-').unwrap_or((text, text));
        let sizes = Self(smallest.parse()?, largest.parse()?);
        ensure!((1..=sizes.1).contains(&sizes.0), "sizes start at 1, and the smaller comes first");
        Ok(sizes)
    }
}

/// The matrix and the sizes of its blocks.
pub struct System {
    pub sizes: Vec<usize>,
    pub pattern: BlockPattern,
    pub values: Vec<f64>,
}

impl System {
    /// Blocks of uniformly random sizes, until there are at least `rows` rows.
    pub fn new(Sizes(smallest, largest): Sizes, rows: usize) -> Result<Self> {
        let most =
            rows.saturating_add(largest.into()).saturating_mul(usize::from(largest) + 2 * COUPLINGS.len());
        ensure!(i32::try_from(most).is_ok(), "the matrix may be too large for PETSc's 32-bit indices");
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let (mut sizes, mut total) = (Vec::new(), 0);
        while total < rows {
            let size = usize::from(random.random_range(smallest..=largest));
            sizes.push(size);
            total += size;
        }

        let (mut row_offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for &size in &sizes {
            let first = row_offsets.len() - 1;
            for row in first..first + size {
                let before = COUPLINGS.iter().rev().filter_map(|&distance| row.checked_sub(distance));
                let after = COUPLINGS.iter().map(|distance| row + distance).filter(|&column| column < total);
                for column in before.chain(first..first + size).chain(after) {
                    let dominance = if column == row { 1 + size } else { 0 };
                    columns.push(column as u32);
                    values.push(dominance as f64 + random.random_range(-1.0..1.0));
                }
                row_offsets.push(columns.len() as u32);
            }
        }
        Ok(Self { sizes, pattern: BlockPattern::new(1, &row_offsets, &columns)?, values })
    }

    pub fn rows(&self) -> usize {
        self.pattern.block_rows()
    }

    /// The values of the blocks, or of their inverses.
    pub fn block_values(&self) -> usize {
        self.sizes.iter().map(|size| size * size).sum()
    }
}
