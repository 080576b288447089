//! Who sends which items to whom.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ceed_core::Result;

use crate::Team;

/// An item in one rank's array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Place {
    pub rank: u32,
    pub index: u32,
}

/// Ranks, each with its part of a list.
pub type Shares = Vec<(usize, Range<usize>)>;

/// The way from the ranks' arrays to the items that each wants.
#[derive(Clone)]
pub struct Route {
    pub team: Team,
    /// The items of this rank that others want, by rank.
    pub sent: Vec<u32>,
    pub outgoing: Shares,
    pub incoming: Shares,
}

impl Route {
    /// `wanted` is sorted by rank.
    pub fn new(team: &Team, wanted: &[Place]) -> Result<Self> {
        let mut lists = vec![Vec::new(); team.size()];
        wanted.iter().for_each(|place| lists[place.rank as usize].push(place.index));
        let sent = team.0.all_to_all(&lists)?;
        Ok(Self {
            team: team.clone(),
            outgoing: shares(&sent),
            incoming: shares(&lists),
            sent: sent.concat(),
        })
    }

    /// The number of wanted items.
    pub fn wanted(&self) -> usize {
        self.incoming.last().map_or(0, |(_, range)| range.end)
    }

    /// The wanted items of arrays on the host.
    pub fn fetch<P: Pod>(&self, own: &[P]) -> Result<Vec<P>> {
        let packed: Vec<_> = self.sent.iter().map(|&k| own[k as usize]).collect();
        let mut fetched = vec![P::zeroed(); self.wanted()];
        self.team.0.exchange(
            parts(&self.outgoing, 1, &packed),
            parts_mut(&self.incoming, 1, &mut fetched),
            || Ok(()),
        )?;
        Ok(fetched)
    }
}

fn shares(lists: &[Vec<u32>]) -> Shares {
    let ranges = lists.iter().scan(0, |end, list| Some(std::mem::replace(end, *end + list.len())..*end));
    ranges.enumerate().filter(|(_, range)| !range.is_empty()).collect()
}

/// Each rank's part of `values`, where an item has `width` of them.
pub fn parts<'a, P>(
    shares: &'a Shares,
    width: usize,
    values: &'a [P],
) -> impl Iterator<Item = (usize, &'a [P])> {
    shares.iter().map(move |(rank, range)| (*rank, &values[range.start * width..range.end * width]))
}

pub fn parts_mut<'a, P>(
    shares: &'a Shares,
    width: usize,
    mut values: &'a mut [P],
) -> impl Iterator<Item = (usize, &'a mut [P])> {
    shares.iter().filter_map(move |(rank, range)| Some((*rank, values.split_off_mut(..range.len() * width)?)))
}
