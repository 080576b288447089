//! Seeded symmetric definite systems on graphs of several kinds, with any block size.

use anyhow::Result;
use ceed::BlockPattern;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::System;

/// The share of a diagonal block that is added to it. It fixes the condition number, and so the iterations.
const SHIFT: f64 = 1e-3;
/// Of a point in the unstructured graph, on average, as in a mesh of tetrahedra.
const NEIGHBOURS: f64 = 14.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Graph {
    /// Seven points on a cube
    Grid,
    /// Five points on a square
    Plane,
    /// The grid, numbered at random
    Shuffled,
    /// Random points in a cube, each coupled to those near it
    Unstructured,
    /// The grid with four rows, from the first to the last, that are each coupled to a twentieth of all
    LongRows,
}

type Edges = Vec<[usize; 2]>;

impl Graph {
    /// A weighted Laplacian with about `values` stored values, and a random right-hand side.
    pub fn system(self, name: &str, size: usize, values: usize) -> Result<System> {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let (rows, edges) = self.edges((values / (size * size).max(1)) as f64, &mut random);
        let mut neighbours = Vec::from_iter((0..rows).map(|row| vec![row]));
        for &[i, j] in edges.iter().filter(|[i, j]| i != j) {
            neighbours[i].push(j);
            neighbours[j].push(i);
        }
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for mut row in neighbours {
            row.sort_unstable();
            row.dedup();
            columns.extend(row);
            offsets.push(columns.len());
        }
        let pattern = BlockPattern::new(size, &offsets, &columns)?;

        let place =
            |i: usize, j| offsets[i] + columns[offsets[i]..offsets[i + 1]].partition_point(|&k| k < j);
        let (mut values, mut v) = (vec![0.0; pattern.stored_count()], vec![0.0; size]);
        for [i, j] in edges {
            // The edge's block is w (I + v vᵀ).
            let weight = random.random_range(-1.0..1.0_f64).exp();
            v.fill_with(|| random.random_range(-1.0..1.0));
            let own = if i == j { SHIFT } else { 1.0 + SHIFT };
            let terms = [(place(i, i), own), (place(j, j), own), (place(i, j), -1.0), (place(j, i), -1.0)];
            for &(block, factor) in &terms[..if i == j { 1 } else { 4 }] {
                for (k, value) in values[block * size * size..][..size * size].iter_mut().enumerate() {
                    let (a, b) = (k / size, k % size);
                    *value += factor * weight * (f64::from(a == b) + v[a] * v[b]);
                }
            }
        }
        let rhs = (0..rows * size).map(|_| random.random_range(-1.0..1.0)).collect();
        Ok(System { name: name.into(), pattern, values, rhs })
    }

    /// The rows and edges of a graph with about this many `blocks`.
    fn edges(self, blocks: f64, random: &mut Pcg64Mcg) -> (usize, Edges) {
        let (rows, mut edges) = match self {
            Self::Unstructured => return near_points(blocks / (NEIGHBOURS + 1.0), random),
            Self::Plane => lattice(2, blocks / 5.0),
            _ => lattice(3, blocks / 7.0),
        };
        if self == Self::Shuffled {
            let mut numbers = Vec::from_iter(0..rows);
            numbers.shuffle(random);
            edges.as_flattened_mut().iter_mut().for_each(|row| *row = numbers[*row]);
        } else if self == Self::LongRows {
            for row in (0..4).map(|k| k * (rows - 1) / 3) {
                edges.extend((0..rows / 20).map(|_| [row, random.random_range(0..rows)]));
            }
        }
        (rows, edges)
    }
}

fn lattice(dimension: u32, rows: f64) -> (usize, Edges) {
    let side = (rows.powf(f64::from(dimension).recip()).round() as usize).max(2);
    let strides = || (0..dimension).map(|axis| side.pow(axis));
    let above =
        |row| strides().filter(move |stride| row / stride % side + 1 < side).map(move |s| [row, row + s]);
    (side.pow(dimension), (0..side.pow(dimension)).flat_map(above).collect())
}

/// Points that are coupled within a distance of 1, numbered by the unit cell that they lie in.
fn near_points(rows: f64, random: &mut Pcg64Mcg) -> (usize, Edges) {
    let density = NEIGHBOURS * 0.75 / std::f64::consts::PI;
    let side = ((rows / density).cbrt().round() as usize).max(1);
    let cell = |point: &[f64; 3]| point.iter().fold(0, |cell, &x| cell * side + x as usize);
    let count = (density * side.pow(3) as f64) as usize;
    let mut points =
        Vec::from_iter((0..count).map(|_| [(); 3].map(|()| random.random_range(0.0..side as f64))));
    points.sort_by_key(cell);
    let starts = Vec::from_iter((0..=side.pow(3)).map(|k| points.partition_point(|point| cell(point) < k)));
    let mut edges = Edges::new();
    for (i, point) in points.iter().enumerate() {
        let [x, y, z] = point.map(|x| (x as usize).saturating_sub(1)..side.min(x as usize + 2));
        for line in x.flat_map(|x| y.clone().map(move |y| (x * side + y) * side)) {
            let is_near = |&j: &usize| (0..3).map(|k| (point[k] - points[j][k]).powi(2)).sum::<f64>() < 1.0;
            // A point is near itself, so none is without an edge.
            edges.extend(
                (starts[line + z.start].max(i)..starts[line + z.end]).filter(is_near).map(|j| [i, j]),
            );
        }
    }
    (count, edges)
}
