//! Wells whose perforations may lie on several ranks.
//!
//! Each of those ranks has all of D, and its own columns of B and C. They add up their shares of B x, and each
//! then solves for the whole well.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use ceed_core::ranks::{Eliminated, any};
use ceed_core::{Error, LinearOperator, Result, Scalar, Vector, WellSet, Wells, WithWells};

use crate::directory::meet;
use crate::halo::{Halo, Selection};
use crate::route::{Place, Route};
use crate::{Partition, check_length, invalid};

/// Each rank's wells on its backend. Vectors of well unknowns are plain ones: all ranks of a well give it the
/// same r_w, and get its x_w.
pub struct SpreadWells<T: Scalar = f64> {
    wells: Wells<T>,
    /// On the owned cells.
    pub(crate) set: WellSet<T>,
    /// `None` after a failed replacement.
    sharing: Option<RefCell<Sharing<T>>>,
    partition: Partition<T>,
}

struct Sharing<T: Scalar> {
    /// The id and the unknowns of each well.
    wells: Vec<(u64, Range<usize>)>,
    halo: Halo<T>,
    /// The other ranks' shares of B x, each with its unknown.
    others: Selection<T>,
    places: Vec<u32>,
    flows: Vector<T>,
    /// 1 for the unknowns of the wells whose lowest rank this is, and else 0.
    leads: Vector<T>,
}

impl<T: Scalar> Partition<T> {
    /// Wells on the local cells, each with its number on all ranks in `ids`. A rank gives the perforations in the
    /// cells that it owns, and the whole of D.
    pub fn wells(&self, set: &WellSet<T>, ids: &[u64]) -> Result<SpreadWells<T>> {
        let none = WellSet::new(self.owned().len(), self.block_size())?;
        let wells = self.team().together(|| self.ceed().wells(&none))?;
        let mut wells = SpreadWells { wells, set: none, sharing: None, partition: self.clone() };
        wells.replace(set, ids).map(|()| wells)
    }
}

impl<T: Scalar> Sharing<T> {
    fn new(partition: &Partition<T>, wells: Vec<(u64, Range<usize>)>) -> Result<Self> {
        let (team, ceed) = (partition.team(), partition.ceed());
        let claims = wells.iter().map(|(id, unknowns)| (*id, [unknowns.start as u32, unknowns.len() as u32]));
        let holders = meet(team, claims, |id, claims| {
            let odd = claims.windows(2).find(|pair| pair[0].0 == pair[1].0 || pair[0].1[1] != pair[1].1[1]);
            let cause = match odd {
                Some(&[(rank, _), (same, _)]) if rank == same => format!("rank {rank} has well {id} twice"),
                Some(&[(a, [_, m]), (b, [_, n])]) => {
                    format!("well {id} has {m} unknowns on rank {a}, and {n} on rank {b}")
                }
                _ => return Ok(claims.iter().map(|&(rank, [index, _])| Place { rank, index }).collect()),
            };
            Err(invalid("well", cause))
        })?;
        let (mut shares, mut leads) = (Vec::new(), Vec::new());
        for ((_, unknowns), holders) in wells.iter().zip(holders) {
            leads.resize(unknowns.end, T::narrow((holders[0].rank as usize == team.rank()).into()));
            for Place { rank, index } in
                holders.into_iter().filter(|place| place.rank as usize != team.rank())
            {
                shares.extend(
                    (index..).zip(unknowns.clone()).map(|(index, own)| (Place { rank, index }, own as u32)),
                );
            }
        }
        shares.sort_unstable();
        let (wanted, places): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
        let unknowns = wells.last().map_or(0, |(_, unknowns)| unknowns.end);
        Ok(Self {
            halo: Halo::new(ceed, Route::new(team, &wanted)?, unknowns, 1)?,
            others: Selection::new(ceed, unknowns, 1, &places)?,
            places,
            flows: ceed.vector(unknowns)?,
            leads: ceed.vector_from(&leads)?,
            wells,
        })
    }

    /// Refuses a well whose ranks differ by more than rounding in a number for each of its unknowns.
    fn check_same(&self, what: &str, own: &[f64]) -> Result<()> {
        for (&unknown, other) in self.places.iter().zip(self.halo.route.fetch(own)?) {
            let (id, unknowns) =
                &self.wells[self.wells.partition_point(|well| well.1.end <= unknown as usize)];
            let scale =
                || own[unknowns.clone()].iter().fold(other.abs(), |most, value| most.max(value.abs()));
            let gap = (own[unknown as usize] - other).abs();
            if gap > 0.0 && gap > T::epsilon().widen().sqrt() * scale() {
                return Err(invalid(
                    "well",
                    format!("the ranks of well {id} differ in its {what}, but each must give all of it"),
                ));
            }
        }
        Ok(())
    }

    fn check_rhs(&self, r_w: &Vector<T>) -> Result<()> {
        check_length("the wells' right-hand side", r_w.len(), self.flows.len())?;
        self.check_same("right-hand side", &Vec::from_iter(r_w.read()?.iter().map(|value| value.widen())))
    }

    /// Leaves this rank's share of B x in `flows`, and the others' in `others`.
    fn trade(&mut self, wells: &Wells<T>, x: &Vector<T>) -> Result<()> {
        wells.apply_b(x, &mut self.flows)?;
        self.halo.fetch(&self.flows, &mut self.others.picked, || Ok(()))
    }
}

impl<T: Scalar> SpreadWells<T> {
    /// Takes another set, as [`Wells::replace`] does. A singular well is named by its id.
    pub fn replace(&mut self, set: &WellSet<T>, ids: &[u64]) -> Result<()> {
        let (partition, before) = (&self.partition, self.sharing.take().map(RefCell::into_inner));
        let sharing = partition.team().together(|| {
            check_length("the list of well ids", ids.len(), set.len())?;
            check_length("the wells' list of cells", set.cells().0, partition.ids().len())?;
            check_length("a cell of the wells", set.cells().1, partition.block_size())?;
            self.set = set.renumbered(partition.owned().len(), |well, cell| {
                match partition.0.positions[cell] as usize {
                    position if position < partition.owned().len() => Ok(position),
                    _ => Err(invalid(
                        "well",
                        format!(
                            "well {} perforates the ghost cell {cell}: leave that to its owner",
                            ids[well]
                        ),
                    )),
                }
            })?;
            self.wells.replace(&self.set).map_err(|error| match error {
                Error::SingularWell { well } => Error::SingularWell { well: ids[well] as usize },
                other => other,
            })?;
            let wells: Vec<_> = ids.iter().copied().zip(set.ranges()).collect();
            let kept = before.filter(|sharing| sharing.wells == wells);
            let sharing = match (any(&*partition.team().0, kept.is_none())?, kept) {
                (false, Some(kept)) => kept,
                _ => Sharing::new(partition, wells)?,
            };
            let norms = set.d_values().map(|d| d.iter().map(|value| value.widen().abs()).sum());
            let norms = norms.zip(set.ranges()).flat_map(|(norm, unknowns)| unknowns.map(move |_| norm));
            sharing.check_same("matrix D", &Vec::from_iter(norms)).map(|()| sharing)
        })?;
        self.sharing = Some(RefCell::new(sharing));
        Ok(())
    }

    /// This rank's well unknowns, in the order in which its wells were added.
    pub fn unknowns(&self) -> usize {
        self.wells.unknowns()
    }

    /// The operator A − CᵀD⁻¹B, for a solver.
    pub fn eliminated_from<'a>(&'a self, a: &'a dyn LinearOperator<T>) -> WithWells<'a, T> {
        WithWells::new(a, self)
    }

    /// y −= CᵀD⁻¹B x
    pub fn subtract(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.partition.map(x, y, |y| {
            let sharing = &mut *self.sharing.as_ref().ok_or(Error::NotRefreshed)?.borrow_mut();
            if sharing.others.picked.is_empty() {
                return self.wells.subtract(x, y);
            }
            sharing.trade(&self.wells, x)?;
            sharing.others.add_to(&mut sharing.flows)?;
            self.wells.reduce_rhs(&sharing.flows, y)
        })
    }

    /// r −= CᵀD⁻¹r_w
    pub fn reduce_rhs(&self, r_w: &Vector<T>, r: &mut Vector<T>) -> Result<()> {
        self.partition.team().together(|| {
            self.sharing.as_ref().ok_or(Error::NotRefreshed)?.borrow().check_rhs(r_w)?;
            self.partition.check("the right-hand side", r)?;
            self.wells.reduce_rhs(r_w, r)
        })
    }

    /// x_w = D⁻¹(r_w − B x), with the same bits on all ranks of a well.
    pub fn recover(&self, r_w: &Vector<T>, x: &Vector<T>, x_w: &mut Vector<T>) -> Result<()> {
        self.partition.team().together(|| {
            self.partition.check("the solution", x)?;
            let sharing = &mut *self.sharing.as_ref().ok_or(Error::NotRefreshed)?.borrow_mut();
            sharing.check_rhs(r_w)?;
            sharing.trade(&self.wells, x)?;
            sharing.flows.copy_from(r_w)?;
            sharing.others.picked.scale(-T::one())?;
            sharing.others.add_to(&mut sharing.flows)?;
            self.wells.recover(&sharing.flows, x, x_w)?;
            // Each rank has rounded in its own way, so all take the lowest one's result.
            x_w.pointwise_multiply(&sharing.leads)?;
            sharing.halo.fetch(x_w, &mut sharing.others.picked, || Ok(()))?;
            sharing.others.add_to(x_w)
        })
    }

    pub(crate) fn check(&self, partition: &Partition<T>) -> Result<()> {
        if self.partition != *partition {
            return Err(invalid("well", "the wells belong to another partition"));
        }
        self.sharing.as_ref().map(drop).ok_or(Error::NotRefreshed)
    }
}

impl<T: Scalar> Eliminated<T> for SpreadWells<T> {
    fn subtract(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.subtract(x, y)
    }
}

impl<T: Scalar> fmt::Debug for SpreadWells<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpreadWells").field("wells", &self.wells).field("partition", &self.partition).finish()
    }
}
