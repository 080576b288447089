//! Reads a list of block sizes.

use crate::error::{Fault, invalid, quoted};
use crate::input::Input;
use crate::memory;
use crate::text::{Lines, Tokens};

pub(crate) fn read(input: Input, rows: usize) -> Result<Vec<usize>, Fault> {
    let (mut lines, mut sizes, mut sum) = (Lines::new(input), Vec::new(), 0);
    while let Some((line, number)) = lines.next()? {
        for word in Tokens(line).take_while(|word| !word.starts_with(b"#")) {
            // NumPy and MATLAB save whole numbers as `3.0e+00`.
            let size = Tokens(word).real().ok().filter(|size| *size >= 1.0 && size.fract() == 0.0);
            let size = size.ok_or_else(|| {
                invalid!("expected a block size of 1 or more, found {}", quoted(word)).at(number)
            })? as usize;
            if size > rows - sum {
                return Err(invalid!("the sizes add up to more than the matrix's {rows} rows").at(number));
            }
            sum += size;
            memory::push(&mut sizes, size, rows as u64)?;
        }
    }
    if sum < rows {
        return Err(invalid!("the sizes add up to {sum}, but the matrix has {rows} rows").into());
    }
    Ok(sizes)
}
