//! D⁻¹ for all wells at once. Wells that are solved in the same way form a group, which is one matrix
//! or preconditioner of the backend.

use std::collections::BTreeMap;

use super::ordering::eliminate;
use super::set::{Form, Structure, Well};
use super::trial;
use crate::backend::memory;
use crate::{
    BlockJacobi, BlockPattern, Ceed, Error, Ilu0, LinearOperator, Matrix, Preconditioner, Result, Scalar,
    Vector,
};

/// How a sparse D is factored. A well moves down this list until its values allow it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Strategy {
    /// Half of each branch at a time, which leaves a GPU few steps to wait for.
    #[default]
    Halving,
    /// From the leaves up.
    Leaves,
    /// As one dense block, with pivoting across segments.
    Dense,
}

impl Strategy {
    pub fn safer(self) -> Self {
        if self == Self::Halving { Self::Leaves } else { Self::Dense }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Invert,
    Multiply,
    /// With blocks of this size.
    Factor(usize),
}

enum Solve<T: Scalar> {
    Invert(BlockJacobi<T>, Vector<T>),
    Multiply(Matrix<T>),
    /// ILU(0) on a pattern that includes all fill is the exact factorisation.
    Factor(Matrix<T>, Ilu0<T>),
}

struct Group<T: Scalar> {
    wells: Vec<usize>,
    /// Its first unknown in the working order.
    first: usize,
    solve: Solve<T>,
    /// Its parts of the two vectors of [`Inverse`].
    input: Vector<T>,
    output: Vector<T>,
}

/// Works on the well unknowns in an order of its own: by group, and by elimination within a well.
pub(super) struct Inverse<T: Scalar> {
    groups: Vec<Group<T>>,
    /// The place of each of the caller's unknowns in the working order.
    pub places: Vec<usize>,
    pub input: Vector<T>,
    pub output: Vector<T>,
}

impl<T: Scalar> Inverse<T> {
    pub fn new(ceed: &Ceed, structure: &Structure, strategies: &[Strategy]) -> Result<Self> {
        let mut ways: BTreeMap<Way, Vec<usize>> = BTreeMap::new();
        for (k, (well, &strategy)) in structure.wells.iter().zip(strategies).enumerate() {
            let way = match well.form {
                Form::Inverse => Way::Multiply,
                Form::Sparse(_) if strategy != Strategy::Dense && well.unknowns.len() > well.dim => {
                    Way::Factor(well.dim)
                }
                _ => Way::Invert,
            };
            ways.entry(way).or_default().push(k);
        }
        let unknowns = structure.unknowns();
        let mut inverse = Self {
            groups: Vec::new(),
            places: memory::zeros(unknowns)?,
            input: ceed.vector(unknowns)?,
            output: ceed.vector(unknowns)?,
        };
        for (way, wells) in ways {
            inverse.add_group(structure, strategies, way, wells)?;
        }
        Ok(inverse)
    }

    fn add_group(
        &mut self,
        structure: &Structure,
        strategies: &[Strategy],
        way: Way,
        wells: Vec<usize>,
    ) -> Result<()> {
        let first = self.groups.last().map_or(0, |group| group.first + group.input.len());
        let members = || wells.iter().map(|&k| &structure.wells[k]);
        // One entry in each block that the factors need, whether D has it or not.
        let (mut size, mut needed) = (0, Vec::new());
        for (well, &k) in members().zip(&wells) {
            let (places, dim) = (&mut self.places[well.unknowns.clone()], well.dim);
            places.iter_mut().zip(first + size..).for_each(|(place, next)| *place = next);
            if let Way::Factor(_) = way {
                let coupled = well.entries().map(|entry| entry.map(|index| index / dim));
                let ordering = eliminate(
                    places.len() / dim,
                    coupled,
                    if strategies[k] == Strategy::Halving { 2 } else { 1 },
                );
                let unknowns = ordering.order.iter().flat_map(|segment| segment * dim..(segment + 1) * dim);
                unknowns.zip(first + size..).for_each(|(unknown, next)| places[unknown] = next);
                let links = ordering.links.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
                let blocks = links.chain(ordering.order.iter().map(|&a| [a, a]));
                memory::extend(&mut needed, blocks.map(|link| link.map(|a| places[a * dim] - first)))?;
            }
            size += places.len();
        }

        let ceed = self.input.ceed().clone();
        let matrix = |block_size| {
            let entries = members().flat_map(|well| {
                well.entries().map(|entry| entry.map(|k| self.places[well.unknowns.start + k] - first))
            });
            let [rows, columns] = memory::unzip(entries.chain(needed))?;
            ceed.zero_matrix(&BlockPattern::from_triplets((size, size), block_size, &rows, &columns)?)
        };
        let solve = match way {
            Way::Invert => {
                let sizes: Vec<_> = members().map(|well| well.unknowns.len()).collect();
                Solve::Invert(
                    BlockJacobi::for_blocks(&ceed, &sizes)?,
                    ceed.vector(sizes.iter().map(|n| n * n).sum())?,
                )
            }
            Way::Multiply => Solve::Multiply(matrix(1)?),
            Way::Factor(dim) => {
                let matrix = matrix(dim)?;
                let ilu = Ilu0::analyse(&ceed, matrix.pattern())?;
                Solve::Factor(matrix, ilu)
            }
        };
        // SAFETY: the groups live no longer than the two vectors, and take turns with them.
        let (input, output) =
            unsafe { (self.input.part(first..first + size)?, self.output.part(first..first + size)?) };
        self.groups.push(Group { wells, first, solve, input, output });
        Ok(())
    }

    /// output = D⁻¹ input
    pub fn apply(&mut self) -> Result<()> {
        self.groups.iter_mut().try_for_each(Group::apply)
    }

    pub fn is_recordable(&self) -> bool {
        self.groups.iter().all(|group| match &group.solve {
            Solve::Invert(jacobi, _) => jacobi.recordable().is_some(),
            Solve::Multiply(matrix) => matrix.recordable().is_some(),
            Solve::Factor(_, ilu) => ilu.recordable().is_some(),
        })
    }

    /// Takes the values of all D. Returns the wells that need a safer [`Strategy`]: those whose factors
    /// are inaccurate, or the first with a singular pivot and the `batch` − 1 after it.
    pub fn refresh(&mut self, structure: &Structure, d: &[T], batch: usize) -> Result<Vec<usize>> {
        let mut failed = Vec::new();
        for group in &mut self.groups {
            let members = || group.wells.iter().map(|&k| &structure.wells[k]);
            let set_values = |matrix: &mut Matrix<T>| {
                let mut values = memory::with_capacity(matrix.pattern().value_count())?;
                members().for_each(|well| values.extend_from_slice(&d[well.d.clone()]));
                values.resize(matrix.pattern().value_count(), T::zero());
                matrix.set_values(&values)
            };
            match &mut group.solve {
                Solve::Multiply(matrix) => set_values(matrix)?,
                Solve::Invert(jacobi, blocks) => {
                    blocks.copy_from_slice(&dense_blocks(members(), d, blocks.len())?)?;
                    jacobi.refresh_blocks(blocks).map_err(|error| match error {
                        Error::SingularBlock { block, .. } => {
                            Error::SingularWell { well: group.wells[block] }
                        }
                        other => other,
                    })?;
                }
                Solve::Factor(matrix, ilu) => match set_values(matrix).and_then(|()| ilu.refresh(matrix)) {
                    Ok(()) => failed.extend(group.inaccurate(structure, &self.places, d)?),
                    Err(Error::SingularBlock { rows, .. }) => {
                        let holds = |well: &Well| {
                            self.places[well.unknowns.clone()].contains(&(group.first + rows.start))
                        };
                        failed.extend(
                            group.wells.iter().skip_while(|&&k| !holds(&structure.wells[k])).take(batch),
                        );
                    }
                    Err(other) => return Err(other),
                },
            }
        }
        Ok(failed)
    }
}

impl<T: Scalar> Group<T> {
    fn apply(&mut self) -> Result<()> {
        match &self.solve {
            Solve::Invert(jacobi, _) => jacobi.apply(&self.input, &mut self.output),
            Solve::Multiply(matrix) => matrix.apply(&self.input, &mut self.output),
            Solve::Factor(_, ilu) => ilu.apply(&self.input, &mut self.output),
        }
    }

    /// The wells whose factors, made without pivoting across segments, fail their trials.
    fn inaccurate(&mut self, structure: &Structure, places: &[usize], d: &[T]) -> Result<Vec<usize>> {
        let (first, wells) = (self.first, self.wells.clone());
        let places =
            |k: usize| places[structure.wells[k].unknowns.clone()].iter().map(move |place| place - first);
        let values = |k: usize| &d[structure.wells[k].d.clone()];
        let mut entries = memory::with_capacity(wells.iter().map(|&k| values(k).len()).sum())?;
        for &k in &wells {
            let places: Vec<_> = places(k).collect();
            entries.extend(
                structure.wells[k]
                    .entries()
                    .zip(values(k))
                    .map(|([i, j], value)| (places[i], places[j], value.widen())),
            );
        }
        let mut suspects: Vec<_> =
            wells.into_iter().filter(|&k| values(k).iter().all(|value| value.is_finite())).collect();
        // Either the rows or the columns may be the badly scaled side, so passing with one is enough.
        for rows_first in [true, false] {
            if !suspects.is_empty() {
                let passed = trial::run(&entries, self.input.len(), rows_first, |rhs: &[T]| {
                    self.input.copy_from_slice(rhs)?;
                    self.apply()?;
                    self.output.to_vec()
                })?;
                suspects.retain(|&k| !places(k).all(|place| passed[place]));
            }
        }
        Ok(suspects)
    }
}

fn dense_blocks<'a, T: Scalar>(wells: impl Iterator<Item = &'a Well>, d: &[T], len: usize) -> Result<Vec<T>> {
    let (mut blocks, mut start) = (memory::zeros::<T>(len)?, 0);
    for well in wells {
        let size = well.unknowns.len();
        well.entries()
            .zip(&d[well.d.clone()])
            .for_each(|([i, j], &value)| blocks[start + i * size + j] += value);
        start += size * size;
    }
    Ok(blocks)
}
