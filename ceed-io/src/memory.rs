//! Allocation that fails with an error, and that follows the data instead of a header's promise.

use std::collections::HashMap;
use std::hash::Hash;

use bytemuck::Zeroable;

use crate::Cause;

/// The first capacity of a growing array.
const FIRST_CAPACITY: usize = 1024;
/// Asking how much memory there is takes longer than a job of this size does.
const SMALL_BYTES: u128 = 1 << 26;

/// Appends to an array that a header says will reach at most `promised` items.
///
/// The capacity doubles as items arrive, so a false promise costs nothing, and stops at the
/// promise, so a true one leaves no slack.
#[inline]
pub(crate) fn push<T>(items: &mut Vec<T>, item: T, promised: u64) -> Result<(), Cause> {
    if items.len() == items.capacity() {
        grow(items, promised)?;
    }
    items.push(item);
    Ok(())
}

/// Like [`push`], for several items.
#[inline]
pub(crate) fn extend<T>(
    items: &mut Vec<T>,
    more: impl ExactSizeIterator<Item = T>,
    promised: u64,
) -> Result<(), Cause> {
    while items.capacity() - items.len() < more.len() {
        grow(items, promised)?;
    }
    items.extend(more);
    Ok(())
}

/// Makes room for a few `more` items in an array of unknown length.
#[inline]
pub(crate) fn make_room<T>(items: &mut Vec<T>, more: usize) -> Result<(), Cause> {
    items.try_reserve(more).map_err(|_| exhausted::<T>(2 * items.len() + more))
}

#[cold]
fn grow<T>(items: &mut Vec<T>, promised: u64) -> Result<(), Cause> {
    let (room, spare) = (items.capacity(), items.capacity() - items.len());
    let left = promised.saturating_sub(room as u64).max(1);
    let more = left.min(room.max(FIRST_CAPACITY) as u64) as usize;
    // Arrays grow side by side, so the room that one is given is not all its own.
    check_available(more as u128 * size_of::<T>() as u128 * 2)?;
    items.try_reserve_exact(spare + more).map_err(|_| exhausted::<T>(room + more))
}

/// An empty array for [`push`], with room for `length` items if that is to be had. It fills faster than one
/// that grows.
pub(crate) fn expecting<T: Zeroable>(length: u64) -> Vec<T> {
    let fits = check_available(u128::from(length) * size_of::<T>() as u128 * 2).is_ok();
    let length = usize::try_from(length).ok().filter(|_| fits).unwrap_or(0);
    let mut items = ceed_core::backend::memory::zeros(length).unwrap_or_default();
    items.clear();
    items
}

/// An empty array with room for `length` items.
pub(crate) fn with_capacity<T>(length: usize) -> Result<Vec<T>, Cause> {
    let mut items = Vec::new();
    items.try_reserve_exact(length).map_err(|_| exhausted::<T>(length))?;
    Ok(items)
}

/// The items as an array.
pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Cause> {
    let mut array = with_capacity(items.len())?;
    array.extend(items);
    Ok(array)
}

/// Makes room for `more` entries in a map.
pub(crate) fn reserve<K: Eq + Hash, V>(map: &mut HashMap<K, V>, more: usize) -> Result<(), Cause> {
    map.try_reserve(more).map_err(|_| exhausted::<(K, V)>(map.len() + more))
}

/// An array of zeros, whose pages take no memory until they are written.
pub(crate) fn zeros<T: Zeroable>(length: usize) -> Result<Vec<T>, Cause> {
    bytemuck::allocation::try_zeroed_vec(length).map_err(|()| exhausted::<T>(length))
}

/// Refuses a job that would fill more memory than there is.
///
/// An operating system that overcommits grants such allocations and kills the process later.
pub(crate) fn check_available(bytes: u128) -> Result<(), Cause> {
    if bytes < SMALL_BYTES {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let available = system.available_memory().min(container) + system.free_swap();
    // Zero means that the platform does not say.
    if system.available_memory() != 0 && bytes > available.into() {
        return Err(Cause::TooLarge(format!(
            "needs {:.1} GB of memory, but {:.1} GB are available",
            bytes as f64 / 1e9,
            available as f64 / 1e9
        )));
    }
    Ok(())
}

fn exhausted<T>(length: usize) -> Cause {
    Cause::TooLarge(format!(
        "not enough memory for an array of {length} entries ({} MB)",
        (length as u128 * size_of::<T>() as u128).div_ceil(1_000_000)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capacity_follows_the_items_and_stops_at_the_promise() {
        let (mut honest, mut boastful) = (Vec::new(), Vec::new());
        for item in 0..5000 {
            push(&mut honest, item, 5000).unwrap();
            push(&mut boastful, item, u64::MAX).unwrap();
        }
        assert_eq!((honest.capacity(), boastful.capacity()), (5000, 8192));
    }

    #[test]
    fn more_memory_than_any_machine_has_is_an_error() {
        assert!(matches!(check_available(1 << 60), Err(Cause::TooLarge(_))));
        assert!(matches!(with_capacity::<f64>(usize::MAX / 4), Err(Cause::TooLarge(_))));
        assert!(matches!(zeros::<f64>(usize::MAX / 4), Err(Cause::TooLarge(_))));
    }
}
