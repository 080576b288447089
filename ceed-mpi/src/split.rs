//! Chooses a rank for each row or element, with METIS.

use ceed_core::backend::memory;
use ceed_core::{BlockPattern, ElemMap, ElemShape, Error, Result, Scalar};
use metis::Idx;

use crate::{check_length, invalid};

/// METIS needs some items for each part. Fewer are dealt out in runs.
const FEWEST: usize = 8;
/// The weight of a row's strongest coupling, where the weakest has 1.
const STRONGEST: f64 = 100.0;

/// The part, below `parts`, of each block row of a square matrix with its stored `values`. Parts are of about one
/// size, and are cut where the couplings are few and weak.
pub fn split_rows<T: Scalar>(pattern: &BlockPattern, values: &[T], parts: usize) -> Result<Vec<u32>> {
    let ((rows, columns), size) = (pattern.shape(), pattern.block_size());
    if rows != columns {
        return Err(Error::NotSquare { rows, columns });
    }
    check_length("the array of values", values.len(), pattern.stored_count())?;
    split(pattern.block_rows(), parts, |owners| {
        let limit = Idx::MAX as usize;
        let edges =
            memory::bounded("twice the number of blocks for METIS", &[2, pattern.block_count()], limit)?;
        // The sum of all weights must fit METIS' integers too.
        let scale = STRONGEST.min((limit / edges.max(1)) as f64) - 1.0;
        let mut neighbours = vec![Vec::new(); pattern.block_rows()];
        for i in 0..pattern.block_rows() {
            let others = || pattern.row(i).filter(move |&k| pattern.columns()[k] as usize != i);
            let magnitude = |k: usize, entry: usize| values[k * size * size + entry].widen().abs();
            // Each entry is compared with the same one in the row's other blocks, so units do not matter.
            let largest: Vec<_> = (0..size * size)
                .map(|entry| others().map(|k| magnitude(k, entry)).fold(0.0, f64::max))
                .collect();
            for k in others() {
                let shares = largest.iter().enumerate().map(|(entry, largest)| magnitude(k, entry) / largest);
                let weight = 1
                    + (scale * shares.filter(|share| share.is_finite()).sum::<f64>() / (size * size) as f64)
                        as Idx;
                let j = pattern.columns()[k] as usize;
                neighbours[i].push((j as Idx, weight));
                neighbours[j].push((i as Idx, weight));
            }
        }
        let (mut offsets, mut adjacent, mut weights) = (vec![0], Vec::new(), Vec::new());
        for mut own in neighbours {
            own.sort_unstable_by(|a, b| b.cmp(a));
            own.dedup_by_key(|edge| edge.0);
            adjacent.extend(own.iter().map(|edge| edge.0));
            weights.extend(own.iter().map(|edge| edge.1));
            offsets.push(adjacent.len() as Idx);
        }
        let graph = metis::Graph::new(1, parts as Idx, &offsets, &adjacent).map_err(failure)?;
        graph.set_adjwgt(&weights).part_kway(owners).map_err(failure)
    })
}

/// The part, below `parts`, of each element of a map. Parts are of about one size, and share few nodes.
pub fn split_elements(map: &ElemMap, parts: usize) -> Result<Vec<u32>> {
    let ElemShape { elements, nodes, .. } = map.shape();
    split(elements, parts, |owners| {
        memory::bounded("the nodes of all elements for METIS", &[elements, nodes], Idx::MAX as usize)?;
        memory::bounded("the length of the L-vector for METIS", &[map.l_len()], Idx::MAX as usize)?;
        let offsets: Vec<_> = (0..=elements).map(|element| (element * nodes) as Idx).collect();
        let entries: Vec<_> =
            (0..elements * nodes).map(|k| map.l_index(k / nodes, k % nodes, 0) as Idx).collect();
        let mut of_nodes = vec![0; entries.iter().max().map_or(0, |&last| last as usize + 1)];
        metis::Mesh::new(parts as Idx, &offsets, &entries)
            .map_err(failure)?
            .part_dual(owners, &mut of_nodes)
            .map_err(failure)
    })
}

fn split(count: usize, parts: usize, by_metis: impl FnOnce(&mut [Idx]) -> Result<Idx>) -> Result<Vec<u32>> {
    if memory::stored_index("the number of parts", parts)? == 0 {
        return Err(invalid("number of parts", "it is 0, but must be at least 1"));
    }
    if parts == 1 || count < FEWEST * parts {
        return Ok((0..count).map(|item| (item / count.div_ceil(parts)) as u32).collect());
    }
    let mut owners = vec![0; memory::bounded("the items for METIS", &[count], Idx::MAX as usize)?];
    by_metis(&mut owners)?;
    Ok(owners.into_iter().map(|owner| owner as u32).collect())
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Backend(format!("METIS: {error}"))
}
