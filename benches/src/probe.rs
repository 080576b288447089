//! The input on which we and a peer must agree, and the checksum of a result. `peers/peer.h` has the same.

use anyhow::{Result, ensure};
use ceed::{Ceed, Scalar, Vector};

/// `len` small integers, whose period is no power of two.
pub fn vector<T: Scalar>(ceed: &Ceed, len: usize) -> Result<Vector<T>> {
    Ok(ceed.vector_from(&(0..len).map(|k| T::narrow((1 + k % 1021) as f64)).collect::<Vec<_>>())?)
}

/// A sum that depends on where each entry is.
pub fn checksum<T: Scalar>(y: &Vector<T>) -> Result<f64> {
    Ok(y.read()?.iter().enumerate().map(|(k, y)| y.widen() * (1 + k % 509) as f64).sum())
}

/// Fails unless two checksums agree within `rtol`.
pub fn compare(ours: f64, theirs: f64, rtol: f64) -> Result<()> {
    ensure!((ours - theirs).abs() <= rtol * theirs.abs(), "our checksum is {ours}, the peer's {theirs}");
    Ok(())
}
