//! Checks and copies a caller's arrays of indices.

use std::fmt::Display;

use crate::backend::memory;
use crate::{Error, Result};

/// Any integer type, as an index array's element.
pub trait Index: Copy + Display + TryInto<u32> {}

impl<I: Copy + Display + TryInto<u32>> Index for I {}

/// Copies row offsets that ascend from 0 to `blocks`.
pub(crate) fn check_offsets(what: &'static str, offsets: &[impl Index], blocks: usize) -> Result<Vec<u32>> {
    let blocks = memory::stored_index("the number of blocks", blocks)?;
    let offsets = check_indices(what, offsets, blocks as usize + 1, |k, offset| {
        format!("row offset {k} is {offset}, but there are {blocks} column indices")
    })?;
    let cause = match (offsets.first(), offsets.last(), offsets.windows(2).position(|pair| pair[0] > pair[1]))
    {
        (Some(first @ 1..), ..) => format!("the first row offset is {first}, not 0"),
        (.., Some(row)) => {
            format!("block row {row} starts at {} but ends at {}", offsets[row], offsets[row + 1])
        }
        (_, Some(&last), _) if last == blocks => return Ok(offsets),
        (_, Some(last), _) => format!("the last row offset is {last}, but there are {blocks} column indices"),
        (_, None, _) => "there are no row offsets; a matrix without rows has the one offset 0".into(),
    };
    Err(Error::invalid(what, cause))
}

/// Copies indices that are all in `0..end`; `describe` words the first that is not.
#[inline]
pub(crate) fn check_indices<I: Index>(
    what: &'static str,
    indices: &[I],
    end: usize,
    describe: impl Fn(usize, I) -> String,
) -> Result<Vec<u32>> {
    check_bounds(what, indices, end, describe)?;
    let mut checked = memory::zeros(indices.len())?;
    checked.iter_mut().zip(indices).for_each(|(slot, &index)| *slot = stored(index));
    Ok(checked)
}

/// Like [`check_indices`], without the copy.
#[inline]
pub(crate) fn check_bounds<I: Index>(
    what: &'static str,
    indices: &[I],
    end: usize,
    describe: impl Fn(usize, I) -> String,
) -> Result<()> {
    let is_valid = |&index: &I| index.try_into().is_ok_and(|index: u32| (index as usize) < end);
    // Without an early end, the usual pass can use SIMD.
    if indices.iter().fold(true, |all, index| all & is_valid(index)) {
        return Ok(());
    }
    let k = indices.iter().take_while(|index| is_valid(index)).count();
    Err(Error::invalid(what, describe(k, indices[k])))
}

/// An index that has been checked.
#[inline(always)]
pub(crate) fn stored(index: impl Index) -> u32 {
    index.try_into().unwrap_or(0)
}
