//! Which of a rank's rows it owns, and the vectors that follow from that.

use std::fmt;
use std::sync::Arc;

use ceed_core::backend::memory;
use ceed_core::ranks::all_equal;
use ceed_core::{Ceed, Error, Result, Scalar, Vector};
use parking_lot::Mutex;

use crate::directory::meet;
use crate::extension::{Extension, Sources};
use crate::route::{Place, Route};
use crate::{Team, check_length, invalid};

const GHOST: u32 = u32::MAX;

/// A rank's block rows in its own *local* numbering. It *owns* some, and the others are *ghosts*: copies of rows
/// that other ranks own. A *spread* vector has the owned rows alone, in the same order. Clones are cheap.
#[derive(Clone)]
pub struct Partition<T: Scalar = f64>(pub(crate) Arc<Rows<T>>);

pub(crate) struct Rows<T: Scalar> {
    pub team: Team,
    pub ceed: Ceed,
    pub block_size: usize,
    /// Of each local row.
    pub ids: Vec<u64>,
    /// The local numbers of the owned rows.
    pub owned: Vec<u32>,
    /// The owners of the ghosts, ascending.
    pub ghosts: Vec<Place>,
    /// Of each local row among the owned ones followed by the ghosts.
    pub positions: Vec<u32>,
    /// To the ghosts.
    pub route: Route,
    local: Mutex<Extension<T>>,
}

impl<T: Scalar> Partition<T> {
    /// Local row k is called `ids[k]` on all ranks, and is a ghost unless `owned[k]`. Each id has one owner; the
    /// ids need not be consecutive, and a rank may have no rows.
    pub fn new(team: &Team, ceed: &Ceed, block_size: usize, ids: &[u64], owned: &[bool]) -> Result<Self> {
        team.together(|| {
            check_length("the list of owned rows", owned.len(), ids.len())?;
            if !all_equal(&*team.0, &[block_size as u64, size_of::<T>() as u64])? || block_size == 0 {
                let cause = format!("it is {block_size} here, but must be at least 1, and the same on all ranks, as must the scalar type");
                return Err(invalid("block size", cause));
            }
            let count = memory::stored_index("the number of rows", ids.len().saturating_mul(block_size))? / block_size as u32;
            let (own, copies): (Vec<u32>, Vec<u32>) = (0..count).partition(|&row| owned[row as usize]);
            let claims = own.iter().zip(0..).chain(copies.iter().map(|row| (row, GHOST)));
            let owners = meet(team, claims.map(|(&row, index)| (ids[row as usize], index)), owner)?;
            let mut ghosts: Vec<_> = owners[own.len()..].iter().map(|owner| owner[0]).zip(copies).collect();
            ghosts.sort_unstable();
            let (ghosts, copies): (Vec<_>, Vec<_>) = ghosts.into_iter().unzip();

            let mut positions = vec![0; ids.len()];
            own.iter().chain(&copies).zip(0..).for_each(|(&row, position)| positions[row as usize] = position);
            let route = Route::new(team, &ghosts)?;
            let sources = Sources { counts: [own.len(), ids.len()], taken: None, own: &own, route: route.clone(), foreign: &copies };
            let local = Mutex::new(Extension::new(ceed, block_size, sources)?);
            let (team, ceed, ids) = (team.clone(), ceed.clone(), ids.to_vec());
            Ok(Self(Arc::new(Rows { team, ceed, block_size, ids, owned: own, ghosts, positions, route, local })))
        })
    }

    /// Like [`new`](Self::new), for the nodes of each rank's elements: the lowest rank that has one owns it.
    pub fn of_nodes(team: &Team, ceed: &Ceed, block_size: usize, ids: &[u64]) -> Result<Self> {
        team.together(|| {
            let claims = ids.iter().copied().zip(0..);
            let first =
                meet(team, claims, |_, claims| Ok(vec![Place { rank: claims[0].0, index: claims[0].1 }]))?;
            let is_own =
                |(first, index): (&Vec<Place>, u32)| first[0] == Place { rank: team.rank() as u32, index };
            Self::new(team, ceed, block_size, ids, &Vec::from_iter(first.iter().zip(0..).map(is_own)))
        })
    }

    /// Its ranks.
    pub fn team(&self) -> &Team {
        &self.0.team
    }

    /// This rank's context.
    pub fn ceed(&self) -> &Ceed {
        &self.0.ceed
    }

    /// The entries of a row.
    pub fn block_size(&self) -> usize {
        self.0.block_size
    }

    /// The id of each local row.
    pub fn ids(&self) -> &[u64] {
        &self.0.ids
    }

    /// The local numbers of the owned rows, ascending.
    pub fn owned(&self) -> &[u32] {
        &self.0.owned
    }

    /// This rank's entries of a spread vector.
    pub(crate) fn owned_len(&self) -> usize {
        self.owned().len() * self.block_size()
    }

    /// A spread vector of zeros.
    pub fn vector(&self) -> Result<Vector<T>> {
        self.team().together(|| Ok(self.ceed().vector(self.owned_len())?.spread_over(self.team().ranks())))
    }

    /// Overwrites `spread` with the owned rows of `local`.
    pub fn take_owned(&self, local: &Vector<T>, spread: &mut Vector<T>) -> Result<()> {
        self.team().together(|| {
            self.check_both(local, spread)?;
            self.0.local.lock().restrict(local, spread)
        })
    }

    /// Overwrites `spread` with each row's sum over its owner and its ghosts, as for an assembled load.
    pub fn sum_to_owners(&self, local: &Vector<T>, spread: &mut Vector<T>) -> Result<()> {
        self.team().together(|| {
            self.check_both(local, spread)?;
            self.0.local.lock().add_back(local, spread)
        })
    }

    /// Overwrites all rows of `local`, ghosts included.
    pub fn to_local(&self, spread: &Vector<T>, local: &mut Vector<T>) -> Result<()> {
        self.team().together(|| {
            self.check_both(local, spread)?;
            self.0.local.lock().extend(spread, local, || Ok(()))
        })
    }

    fn check_both(&self, local: &Vector<T>, spread: &Vector<T>) -> Result<()> {
        check_length("the local vector", local.len(), self.ids().len() * self.block_size())?;
        self.check("the spread vector", spread)
    }

    /// Refuses a vector that a solver would take the wrong norms of.
    pub(crate) fn check(&self, what: &'static str, vector: &Vector<T>) -> Result<()> {
        if vector.ceed() != self.ceed() {
            return Err(Error::ForeignContext { what });
        }
        check_length(what, vector.len(), self.owned_len())?;
        if vector
            .ranks()
            .is_some_and(|ranks| std::ptr::addr_eq(Arc::as_ptr(ranks), Arc::as_ptr(&self.team().0)))
        {
            return Ok(());
        }
        Err(invalid("vector", format!("{what} is not spread over these ranks: have the partition make it")))
    }

    /// Runs `work` on all ranks, after a [`check`](Self::check) of an input and an output.
    pub(crate) fn map(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        work: impl FnOnce(&mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        self.team().together(|| {
            self.check("the input vector", x)?;
            self.check("the output vector", y)?;
            work(y)
        })
    }

    /// The id of the owned row at a position.
    pub(crate) fn id_at(&self, position: usize) -> u64 {
        self.ids()[self.owned()[position] as usize]
    }

    /// The owner of the row at a [position](Rows::positions).
    pub(crate) fn place(&self, position: u32) -> Place {
        match (position as usize).checked_sub(self.owned().len()) {
            Some(ghost) => self.0.ghosts[ghost],
            None => Place { rank: self.team().rank() as u32, index: position },
        }
    }
}

/// The one claim to a row that is not a ghost's.
fn owner(id: u64, claims: &[(u32, u32)]) -> Result<Vec<Place>> {
    let owners = claims.iter().filter(|claim| claim.1 != GHOST).map(|&(rank, index)| Place { rank, index });
    let cause = match owners.collect::<Vec<_>>() {
        one if one.len() == 1 => return Ok(one),
        none if none.is_empty() => {
            format!("row {id} is a ghost on rank {}, but no rank owns it", claims[0].0)
        }
        many => format!("row {id} is owned twice: on rank {} and on rank {}", many[0].rank, many[1].rank),
    };
    Err(invalid("partition", cause))
}

/// Partitions are equal if one is a clone of the other.
impl<T: Scalar> PartialEq for Partition<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Scalar> fmt::Debug for Partition<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rows { team, owned, ghosts, .. } = &*self.0;
        f.debug_struct("Partition")
            .field("team", team)
            .field("owned", &owned.len())
            .field("ghosts", &ghosts.len())
            .finish()
    }
}
