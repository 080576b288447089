//! Finds out which ranks have the same id, without any rank seeing all ids.

use std::ops::Range;

use bytemuck::Pod;
use ceed_core::Result;

use crate::Team;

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
