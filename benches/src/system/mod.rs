//! The linear systems that are timed, from files or generated.

mod graph;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ceed::io::MatrixFile;
use ceed::io::reservoir::Reservoir;
use ceed::{BlockPattern, Scalar};
use clap::ValueEnum;

use graph::Graph;

/// The help for an argument that names a system.
pub const HELP: &str = "A matrix file (b is the `_rhs` file beside a `_matrix` file, else A·1), reservoir:NXxNYxNZ, \
    poisson:N[:KX,KY,KZ], or GRAPH:BLOCK_SIZE:VALUES with grid, plane, shuffled, unstructured or long-rows";

/// A x = b on the host, in sorted BSR with row-major blocks.
pub struct System {
    /// The file's name without its folder, or the generator's argument.
    pub name: String,
    pub pattern: BlockPattern,
    pub values: Vec<f64>,
    pub rhs: Vec<f64>,
}

impl System {
    /// Generates or reads what [`HELP`] describes.
    pub fn load(source: &str, block_size: Option<usize>) -> Result<Self> {
        if let Some(grid) = source.strip_prefix("reservoir:") {
            let system = grid.parse::<Reservoir>()?.generate()?;
            let size = system.block_size;
            ensure!(block_size.is_none_or(|asked| asked == size), "its block size is always {size}");
            let pattern = BlockPattern::new(size, &system.row_offsets, &system.columns)?;
            return Ok(Self { name: source.into(), pattern, values: system.values, rhs: system.rhs });
        }
        if let Some(problem) = source.strip_prefix("poisson:") {
            let (side, conductivities) = problem.split_once(':').unwrap_or((problem, "1,1,1"));
            let conductivities =
                conductivities.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
            ensure!(conductivities.len() == 3, "it needs three conductivities");
            return poisson(source, side.parse()?, &conductivities);
        }
        if let [graph, size, values] = source.split(':').collect::<Vec<_>>()[..]
            && let Ok(graph) = Graph::from_str(graph, false)
        {
            return graph.system(source, size.parse()?, values.parse()?);
        }
        let path = Path::new(source);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let file = ceed::io::read_matrix(path)?;
        ensure!((1..=file.values.len()).contains(&file.rows), "the matrix is empty or has an empty row");
        let (pattern, values) = assemble(&file, block_size.unwrap_or(file.block_size))?;
        let rhs = match sibling_rhs(path, &name) {
            Some(path) => ceed::io::read_vector(path)?,
            None => {
                let mut sums = vec![0.0; file.rows];
                file.row_indices.iter().zip(&file.values).for_each(|(&row, a)| sums[row as usize] += a);
                sums
            }
        };
        ensure!(rhs.len() == file.rows, "the right-hand side has {} rows, not {}", rhs.len(), file.rows);
        Ok(Self { name, pattern, values, rhs })
    }

    /// Writes A and b into `folder` as Matrix Market files, as OPM Flow orders them.
    pub fn write(&self, folder: &Path) -> Result<[PathBuf; 2]> {
        let (paths, pattern) = (["a.mtx", "b.mtx"].map(|name| folder.join(name)), &self.pattern);
        let (mut file, size, rows) =
            (BufWriter::new(File::create(&paths[0])?), pattern.block_size(), self.rhs.len());
        writeln!(file, "%%MatrixMarket matrix coordinate real general\n% ISTL_STRUCT blocked {size} {size}")?;
        writeln!(file, "{rows} {rows} {}", self.values.len())?;
        let blocks = pattern.block_rows_of_blocks()?.into_iter().zip(pattern.columns());
        for ((row, &column), block) in blocks.zip(self.values.chunks(size * size)) {
            for (k, value) in block.iter().enumerate() {
                let (i, j) = (row as usize * size + k / size, column as usize * size + k % size);
                writeln!(file, "{} {} {value:e}", i + 1, j + 1)?;
            }
        }
        file.flush()?;
        ceed::io::write_vector(&paths[1], &self.rhs)?;
        Ok(paths)
    }
}

/// A file's entries as sorted blocks of `size`.
pub fn assemble(file: &MatrixFile, size: usize) -> Result<(BlockPattern, Vec<f64>)> {
    let (rows, columns) = (&file.row_indices, &file.column_indices);
    Ok(BlockPattern::from_triplets((file.rows, file.columns), size, rows, columns)?.assemble(&file.values)?)
}

/// `values` in the precision that is timed.
pub fn narrowed<T: Scalar>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::narrow(value)).collect()
}

/// Seven-point diffusion on a cube with u = 0 around it and a uniform source.
fn poisson(name: &str, side: usize, conductivities: &[f64]) -> Result<System> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let axes = [0, 1, 2].map(|axis| (side.pow(axis as u32), -conductivities[axis]));
    for row in 0..side.pow(3) {
        let below =
            axes.iter().rev().filter(|(stride, _)| row / stride % side > 0).map(|&(s, a)| (row - s, a));
        let above =
            axes.iter().filter(|(stride, _)| row / stride % side + 1 < side).map(|&(s, a)| (row + s, a));
        for (column, value) in below.chain([(row, 2.0 * conductivities.iter().sum::<f64>())]).chain(above) {
            columns.push(column);
            values.push(value);
        }
        offsets.push(columns.len());
    }
    let pattern = BlockPattern::new(1, &offsets, &columns)?;
    Ok(System { name: name.into(), pattern, values, rhs: vec![1.0; side.pow(3)] })
}

/// Only large files are compressed, so the two of a pair may differ in that.
fn sibling_rhs(path: &Path, name: &str) -> Option<PathBuf> {
    let (stem, extension) = name.trim_end_matches(".gz").rsplit_once("_matrix")?;
    let candidates = ["", ".gz"].map(|gz| path.with_file_name(format!("{stem}_rhs{extension}{gz}")));
    candidates.into_iter().find(|path| path.exists())
}
