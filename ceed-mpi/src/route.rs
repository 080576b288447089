//! Who sends which items to whom, and questions to the rank that knows the answer.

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

/// Brings all ranks' claims to one id together on some rank. There `judge` sees the id with its claims and their
/// ranks, lowest first, and returns what each claimant is told. This returns that, in the order of `claims`.
pub fn meet<C: Pod, A: Pod>(
    team: &Team,
    claims: impl Iterator<Item = (u64, C)>,
    judge: impl Fn(u64, &[(u32, C)]) -> Result<Vec<A>>,
) -> Result<Vec<Vec<A>>> {
    let size = team.size();
    let (mut ids, mut lists, mut hosts) = (vec![Vec::new(); size], vec![Vec::new(); size], Vec::new());
    for (id, claim) in claims {
        // Runs of ids stay together, and a regular stride in them does not crowd one rank.
        let host = ((id >> 6).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % size;
        ids[host].push(id);
        lists[host].push(claim);
        hosts.push(host);
    }
    let (ids, lists) = (team.0.all_to_all(&ids)?, team.0.all_to_all(&lists)?);
    let mut order: Vec<_> = (0..size).flat_map(|rank| (0..ids[rank].len()).map(move |k| (rank, k))).collect();
    order.sort_by_key(|&(rank, k)| ids[rank][k]);

    let (mut verdicts, mut claims) = (Vec::new(), Vec::new());
    let mut ranges: Vec<_> = ids.iter().map(|ids| vec![0..0; ids.len()]).collect();
    for group in order.chunk_by(|a, b| ids[a.0][a.1] == ids[b.0][b.1]) {
        claims.clear();
        claims.extend(group.iter().map(|&(rank, k)| (rank as u32, lists[rank][k])));
        let start = verdicts.len();
        verdicts.extend(judge(ids[group[0].0][group[0].1], &claims)?);
        group.iter().for_each(|&(rank, k)| ranges[rank][k] = start..verdicts.len());
    }
    let lengths: Vec<Vec<_>> =
        ranges.iter().map(|own| own.iter().map(|range| range.len() as u32).collect()).collect();
    let told =
        |own: &Vec<Range<usize>>| own.iter().flat_map(|range| &verdicts[range.clone()]).copied().collect();
    let answers = team.0.all_to_all(&ranges.iter().map(told).collect::<Vec<Vec<A>>>())?;
    let lengths = team.0.all_to_all(&lengths)?;
    let mut replies: Vec<_> =
        lengths.into_iter().zip(answers).map(|(a, b)| (a.into_iter(), b.into_iter())).collect();
    let reply = |host: usize| {
        let (lengths, answers) = &mut replies[host];
        answers.take(lengths.next().unwrap_or(0) as usize).collect()
    };
    Ok(hosts.into_iter().map(reply).collect())
}
