//! The arithmetic that turns decimal digits into numbers.

/// The powers of ten up to this one, and their inverses, give no product that overflows or is subnormal.
const MAX_POWER: i32 = 280;

/// 10^q as `significand * 2^exponent`, from q = −`MAX_POWER` up. A significand has its top bit set, and is
/// too small by less than 2.
static POWERS: [(u64, i32); 2 * MAX_POWER as usize + 1] = {
    let one = MAX_POWER as usize;
    let mut table = [(1 << 63, -63); _];
    // 10^±q, truncated to 124 bits.
    let mut powers = [(1_u128 << 123, -123); 2];
    let mut q = 1;
    while q <= one {
        let [(up, up_exponent), (down, down_exponent)] = powers;
        powers = [normalised(up * 10, up_exponent), normalised((down << 4) / 10, down_exponent - 4)];
        table[one + q] = ((powers[0].0 >> 60) as u64, powers[0].1 + 60);
        table[one - q] = ((powers[1].0 >> 60) as u64, powers[1].1 + 60);
        q += 1;
    }
    table
};

const fn normalised(significand: u128, exponent: i32) -> (u128, i32) {
    let excess = 4 - significand.leading_zeros();
    (significand >> excess, exponent + excess as i32)
}

/// The value and the number of the digits that `bytes` start with.
#[inline(always)]
pub(super) fn leading_digits(bytes: [u8; 8]) -> (u64, usize) {
    const EACH: u64 = u64::MAX / 0xff;
    let bytes = u64::from_le_bytes(bytes) ^ (EACH * b'0' as u64);
    // The top bit of each byte above 9. A carry spoils only later bytes.
    let others = (bytes | bytes.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let count = others.trailing_zeros() / 8;
    let digits = bytes.unbounded_shl(64 - 8 * count);
    // Each product joins neighbours.
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

/// The double nearest to `±digits * 10^power`, unless that is extreme or too near the middle of two to tell.
#[inline(always)]
pub(super) fn nearest(negative: bool, digits: u64, power: i64) -> Option<f64> {
    let &(significand, exponent) = POWERS.get(usize::try_from(power + i64::from(MAX_POWER)).ok()?)?;
    let shift = (digits | 1).leading_zeros();
    // The exact product lies in `low..low + 2`. If both ends round to one double, so does it.
    let low = ((u128::from(digits << shift) * u128::from(significand)) >> 65) as i64;
    let high = low + 2 * i64::from(digits != 0);
    let unit =
        f64::from_bits(u64::from(negative) << 63 | ((1023 + exponent + 65 - shift as i32) as u64) << 52);
    (low as f64 == high as f64).then_some(low as f64 * unit)
}
