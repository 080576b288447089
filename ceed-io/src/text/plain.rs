//! The fast path through a line of numbers in their usual spellings. What it declines goes to `Tokens`.

use super::decimal;

/// A line is declined if it comes near this length.
const WINDOW_BYTES: usize = 128;
/// So many digits fit a `u64`.
const MAX_DIGITS: usize = 19;

/// A position in a line whose end has not been searched for.
pub(crate) struct Plain<'a> {
    window: &'a [u8; WINDOW_BYTES],
    at: usize,
}

impl<'a> Plain<'a> {
    /// The line at the start of `text`, after its indentation.
    #[inline(always)]
    pub(crate) fn new(text: &'a [u8]) -> Option<Self> {
        let mut line = Self { window: text.first_chunk()?, at: 0 };
        line.skip_spaces();
        Some(line)
    }

    /// Takes the spaces between two numbers.
    #[inline(always)]
    pub(crate) fn gap(&mut self) -> Option<()> {
        let [b' ' | b'\t', next] = self.peek()? else { return None };
        self.at += 1;
        if next <= b' ' {
            self.skip_spaces();
        }
        Some(())
    }

    /// The length of the line with its LF, if it ends here.
    #[inline(always)]
    pub(crate) fn finish(mut self) -> Option<usize> {
        loop {
            match self.peek()? {
                [b'\n', _] => return Some(self.at + 1),
                [b'\r', b'\n'] => return Some(self.at + 2),
                [b' ' | b'\t', _] => self.at += 1,
                _ => return None,
            }
        }
    }

    /// Takes a whole number of up to ten digits.
    #[inline(always)]
    pub(crate) fn unsigned(&mut self) -> Option<u64> {
        let mut value = 0;
        for (count, &byte) in self.window.get(self.at..self.at + 11)?.iter().enumerate() {
            let digit = u64::from(byte).wrapping_sub(b'0'.into());
            if digit > 9 {
                self.at += count;
                return (count > 0).then_some(value);
            }
            value = 10 * value + digit;
        }
        None
    }

    /// Takes a finite real number as C writes it.
    #[inline(always)]
    pub(crate) fn real(&mut self) -> Option<f64> {
        let start = self.at;
        if let Some(value) = self.short_real() {
            return Some(value);
        }
        let (value, length) = any_real(self.window.get(start..)?)?;
        self.at = start + length;
        Some(value)
    }

    /// Signs are too random to branch on.
    #[inline(always)]
    fn short_real(&mut self) -> Option<f64> {
        let negative = self.peek()? == [b'-'];
        self.at += usize::from(negative);
        let start = self.at;
        let (mut digits, mut power) = (self.unsigned()?, 0);
        if self.peek()? == [b'.'] {
            self.at += 1;
            let point = self.at;
            digits = self.append_digits(digits)?;
            if self.at - start > MAX_DIGITS + 1 {
                return None;
            }
            power = -((self.at - point) as i64);
        }
        if let [b'e' | b'E', sign] = self.peek()? {
            self.at += 1 + usize::from((sign == b'-') | (sign == b'+'));
            let size = self.unsigned()? as i64;
            power += if sign == b'-' { -size } else { size };
        }
        decimal::nearest(negative, digits, power)
    }

    /// Appends digits to `value`, which wraps if they are too many.
    #[inline(always)]
    fn append_digits(&mut self, mut value: u64) -> Option<u64> {
        const SCALES: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        loop {
            let (digits, count) = decimal::leading_digits(self.peek()?);
            value = value.wrapping_mul(SCALES[count]).wrapping_add(digits);
            if count < 8 {
                self.at += count;
                return Some(value);
            }
            self.at += 8;
        }
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while let Some([b' ' | b'\t']) = self.peek() {
            self.at += 1;
        }
    }

    #[inline(always)]
    fn peek<const N: usize>(&self) -> Option<[u8; N]> {
        (self.at <= WINDOW_BYTES - N).then(|| *self.window[self.at..].first_chunk().expect("it fits"))
    }
}

#[cold]
fn any_real(text: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial::<f64, _>(text).ok().filter(|(value, _)| value.is_finite())
}
