//! Between a whole system on rank 0 and its parts.

use ceed_core::backend::memory;
use ceed_core::{BlockPattern, Ceed, Result, Scalar, Vector};

use crate::{Partition, SpreadMatrix, Team, invalid, split_rows};

/// One rank's part of a matrix. Its owned rows come first, and then its ghosts.
#[derive(Default)]
struct Piece<T> {
    ids: Vec<u64>,
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

fn cut<T: Scalar>(pattern: &BlockPattern, values: &[T], parts: usize) -> Result<Vec<Piece<T>>> {
    let (pattern, values) = pattern.assemble(values)?;
    let (owners, width) = (split_rows(&pattern, &values, parts)?, pattern.block_size().pow(2));
    let mut pieces: Vec<_> = (0..parts).map(|_| Piece { offsets: vec![0], ..Piece::default() }).collect();
    owners.iter().zip(0..).for_each(|(&owner, row)| pieces[owner as usize].ids.push(row));
    // The part that numbered each row last, and that number.
    let mut numbers = vec![(usize::MAX, 0); owners.len()];
    for (part, Piece { ids, offsets, columns, values: own }) in pieces.iter_mut().enumerate() {
        ids.iter().zip(0..).for_each(|(&row, number)| numbers[row as usize] = (part, number));
        for k in 0..ids.len() {
            let blocks = pattern.row(ids[k] as usize);
            for &column in &pattern.columns()[blocks.clone()] {
                if numbers[column as usize].0 != part {
                    numbers[column as usize] = (part, ids.len() as u32);
                    ids.push(column.into());
                }
                columns.push(numbers[column as usize].1);
            }
            own.extend_from_slice(&values[blocks.start * width..blocks.end * width]);
            offsets.push(columns.len() as u32);
        }
    }
    Ok(pieces)
}

impl Team {
    /// [Splits](split_rows) the square matrix that rank 0 gives, and hands each rank its rows, whose ids are their
    /// numbers. Also returns this rank's values, in the order that the result takes them in.
    pub fn scatter_matrix<T: Scalar>(
        &self,
        ceed: &Ceed,
        whole: Option<(&BlockPattern, &[T])>,
    ) -> Result<(SpreadMatrix<T>, Vec<T>)> {
        self.together(|| {
            let whole = self.on_root("matrix", whole)?;
            let pieces = whole
                .map(|(pattern, values)| cut(pattern, values, self.size()))
                .transpose()?
                .unwrap_or_default();
            let size = self.0.all_lists(whole.map(|whole| whole.0.block_size()).as_slice())?[0][0];
            let ids = self.deal(pieces.iter().map(|piece| &piece.ids[..]))?;
            let offsets = self.deal(pieces.iter().map(|piece| &piece.offsets[..]))?;
            let columns = self.deal(pieces.iter().map(|piece| &piece.columns[..]))?;
            let values = self.deal(pieces.iter().map(|piece| &piece.values[..]))?;
            let (pattern, values) =
                BlockPattern::rectangular(size, ids.len(), &offsets, &columns)?.assemble(&values)?;
            let owned: Vec<_> = (0..ids.len()).map(|row| row < pattern.block_rows()).collect();
            Ok((Partition::new(self, ceed, size, &ids, &owned)?.matrix(&pattern, &values)?, values))
        })
    }

    fn on_root<V>(&self, what: &'static str, whole: Option<V>) -> Result<Option<V>> {
        if whole.is_some() == (self.rank() == 0) {
            Ok(whole)
        } else {
            Err(invalid(what, "rank 0, and no other, must give the whole"))
        }
    }

    /// This rank's among the lists that rank 0 has.
    fn deal<'a, P: bytemuck::Pod>(&self, lists: impl Iterator<Item = &'a [P]>) -> Result<Vec<P>> {
        let lists: Vec<_> = lists.chain(std::iter::repeat(&[][..])).take(self.size()).collect();
        Ok(self.0.all_to_all(&lists)?.swap_remove(0))
    }

    /// Each rank's list on rank 0, and empty ones on the others.
    fn collect<P: bytemuck::Pod>(&self, own: &[P]) -> Result<Vec<Vec<P>>> {
        self.0.all_to_all(&Vec::from_iter((0..self.size()).map(|rank| if rank == 0 { own } else { &[] })))
    }
}

impl<T: Scalar> Partition<T> {
    /// The ids of each rank's owned rows, on rank 0, where they must be those from 0 up.
    fn numbers(&self) -> Result<(Vec<Vec<u64>>, usize)> {
        let ids = self.team().collect(&Vec::from_iter((0..self.owned().len()).map(|row| self.id_at(row))))?;
        let rows = ids.iter().map(Vec::len).sum();
        match ids.iter().flatten().find(|&&id| id >= rows as u64) {
            Some(id) => Err(invalid(
                "partition",
                format!("a whole vector has the rows 0..{rows}, but one's id is {id}"),
            )),
            None => Ok((ids, rows)),
        }
    }

    /// The spread form of the vector that rank 0 gives, in the order of the ids.
    pub fn scatter(&self, whole: Option<&[T]>) -> Result<Vector<T>> {
        self.team().together(|| {
            let (whole, size) =
                (self.team().on_root("vector", whole)?.unwrap_or_default(), self.block_size());
            let (ids, rows) = self.numbers()?;
            crate::check_length("the whole vector", whole.len(), rows * size)?;
            let part = |ids: &Vec<u64>| {
                ids.iter().flat_map(|&id| &whole[id as usize * size..][..size]).copied().collect()
            };
            let parts: Vec<Vec<T>> = ids.iter().map(part).collect();
            let mut spread = self.vector()?;
            spread.copy_from_slice(&self.team().deal(parts.iter().map(Vec::as_slice))?).map(|()| spread)
        })
    }

    /// The whole vector on rank 0, in the order of the ids, and `None` on the others.
    pub fn gather(&self, spread: &Vector<T>) -> Result<Option<Vec<T>>> {
        self.team().together(|| {
            self.check("the spread vector", spread)?;
            let ((ids, rows), size) = (self.numbers()?, self.block_size());
            let (parts, mut whole) = (self.team().collect(&spread.read()?)?, memory::zeros(rows * size)?);
            for (&id, row) in ids.iter().flatten().zip(parts.iter().flat_map(|part| part.chunks(size))) {
                whole[id as usize * size..][..size].copy_from_slice(row);
            }
            Ok((self.team().rank() == 0).then_some(whole))
        })
    }
}
