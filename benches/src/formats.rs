//! The benchmark of reading the formats besides Matrix Market, from files that it writes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use ceed::Shape;
use ceed::io::bal::{self, Scene};
use ceed::io::mesh::{self, Mesh};

use crate::files::race;
use crate::machine::Machine;
use crate::peer::{self, Process};
use crate::system::System;
use crate::table::{Table, rate};
use crate::timing::making;

/// The arguments of `ceed-bench formats`.
#[derive(clap::Args)]
pub struct Options {
    /// About how many numbers each file holds
    #[arg(long, default_value = "4000000", value_name = "N")]
    numbers: usize,
}

/// The peer knows these names.
#[derive(Clone, Copy, Debug)]
enum Format {
    Petsc,
    Bal,
    Gmsh,
}

/// Prints the table. Both sides run on one thread.
pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let path = machine.folder().join("input");
    let mut peer = machine.peer(|| {
        let mut process = Process::start(peer::python(include_str!("../peers/numpy_formats.py")).arg(&path))?;
        Ok((process.ask(&[])?, process))
    });
    let mut table = Table::default();
    table.push(["", "ceed", "rate", "NumPy", "speed-up", "target"].map(String::from).into());
    for (label, format) in
        [("PETSc binary", Format::Petsc), ("BAL", Format::Bal), ("Gmsh 2.2 text", Format::Gmsh)]
    {
        let mut file = BufWriter::new(File::create(&path)?);
        let written = format.write(&mut file, options.numbers)?;
        let bytes = file.into_inner()?.metadata()?.len();
        let ours = || format.time_reading(machine, &path, written);
        let (seconds, mut row) = race(machine, label, ours, (&mut peer, format))?;
        row.insert(2, rate(bytes as f64 / seconds));
        table.push(row);
    }
    print!("\n{table}");
    Ok(())
}

impl Format {
    /// Returns how many entries, observations or cells it wrote.
    fn write(self, file: &mut impl Write, numbers: usize) -> Result<usize> {
        match self {
            Self::Petsc => {
                write_petsc(file, &System::load(&format!("unstructured:1:{}", numbers / 2), None)?)
            }
            Self::Bal => write_bal(file, &Scene::new(50, numbers / 5).generate()?),
            Self::Gmsh => {
                let side = (numbers as f64 / 58.0).cbrt().ceil() as usize;
                write_gmsh(file, &Mesh::unit_box(Shape::Tetrahedron, &[side; 3])?)
            }
        }
    }

    fn time_reading(self, machine: &Machine, path: &Path, written: usize) -> Result<f64> {
        fn whole<R>(read: R, count: impl Fn(&R) -> usize, written: usize) -> Result<R> {
            ensure!(count(&read) == written, "{} of {written} items were read", count(&read));
            Ok(read)
        }
        let ceed = &machine.ceed;
        match self {
            Self::Petsc => making(ceed, || whole(ceed::io::read_matrix(path)?, |a| a.values.len(), written)),
            Self::Bal => making(ceed, || whole(bal::read(path)?, |bal| bal.observations().len(), written)),
            Self::Gmsh => making(ceed, || whole(mesh::read(path)?, Mesh::cells, written)),
        }
    }
}

fn write_petsc(file: &mut impl Write, System { pattern, values, .. }: &System) -> Result<usize> {
    const MATRIX_CLASS: usize = 1_211_216;
    let header = [MATRIX_CLASS, pattern.shape().0, pattern.shape().1, values.len()];
    let lengths = (0..pattern.block_rows()).map(|row| pattern.row(row).len());
    let integers =
        header.into_iter().chain(lengths).map(|n| n as u32).chain(pattern.columns().iter().copied());
    file.write_all(&Vec::from_iter(integers.flat_map(u32::to_be_bytes)))?;
    file.write_all(&Vec::from_iter(values.iter().copied().flat_map(f64::to_be_bytes)))?;
    Ok(values.len())
}

fn write_bal(file: &mut impl Write, problem: &bal::Problem) -> Result<usize> {
    writeln!(file, "{} {} {}", problem.cameras(), problem.points(), problem.observations().len())?;
    for bal::Observation { camera, point, pixel: [x, y] } in problem.observations() {
        writeln!(file, "{camera} {point} {x:.6e} {y:.6e}")?;
    }
    let (points, cameras) = problem.start().split_at(3 * problem.points());
    cameras.iter().chain(points).try_for_each(|value| writeln!(file, "{value:.16e}"))?;
    Ok(problem.observations().len())
}

fn write_gmsh(file: &mut impl Write, mesh: &Mesh) -> Result<usize> {
    writeln!(file, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}", mesh.geometry().count())?;
    for (tag, [x, y, z]) in (1..).zip(mesh.coordinates().as_chunks().0) {
        writeln!(file, "{tag} {x} {y} {z}")?;
    }
    writeln!(file, "$EndNodes\n$Elements\n{}", mesh.cells())?;
    for (tag, nodes) in (1..).zip(mesh.geometry().offsets().as_chunks().0) {
        let [a, b, c, d] = nodes.map(|node| node + 1);
        writeln!(file, "{tag} 4 2 1 1 {a} {b} {c} {d}")?;
    }
    writeln!(file, "$EndElements")?;
    Ok(mesh.cells())
}
