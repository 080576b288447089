//! CEED's benchmark problems: mass (1, 2), Poisson (3, 4) and collocated Poisson (5, 6), where the even ones have
//! three components.

use anyhow::Result;
use ceed::gallery::{Mass, Poisson};
use ceed::io::mesh::{Mesh, Numbering};
use ceed::small::{adjugate, determinant, dot};
use ceed::{Form, Physics, Point, Quadrature, Real, Scalar, Shape, Symmetric};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::system::narrowed;

/// A cube of perturbed trilinear hexahedra in lexicographic order, but for these.
#[derive(Clone, Copy, clap::Args)]
pub struct Cells {
    /// Take quadratic cells
    #[arg(long)]
    curved: bool,
    /// Take tetrahedra, in problems 1 to 4
    #[arg(long)]
    pub tetrahedra: bool,
    /// Number the cells at random
    #[arg(long)]
    shuffled: bool,
}

pub struct Problem {
    pub number: u8,
    pub components: usize,
    pub quadrature: Quadrature,
    pub mesh: Mesh,
    pub nodes: Numbering,
}

impl Problem {
    /// With about `dofs` unknowns.
    pub fn new(number: u8, degree: usize, dofs: usize, cells: Cells) -> Result<Self> {
        let components = if number % 2 == 1 { 1 } else { 3 };
        let side = ((((dofs / components) as f64).cbrt() - 1.0) / degree as f64).round().max(1.0) as usize;
        let shape = if cells.tetrahedra { Shape::Tetrahedron } else { Shape::Hexahedron };
        let mut mesh = Mesh::unit_box(shape, &[side; 3])?.perturbed(1, 0.15);
        if cells.shuffled {
            let offsets = mesh.geometry().offsets();
            let mut corners = Vec::from_iter(offsets.chunks(offsets.len() / mesh.cells()));
            corners.shuffle(&mut Pcg64Mcg::seed_from_u64(1));
            mesh = Mesh::new(shape, 1, 3, mesh.coordinates().to_vec(), corners.concat())?;
        }
        if cells.curved {
            mesh = mesh.mapped(2, |[x, y, z]| [(1.0 + x) * y.cos(), (1.0 + x) * y.sin(), z])?;
        }
        let quadrature = match number {
            5.. => Quadrature::lobatto(shape, degree + 1)?,
            // The fewest points that are exact on a straight cell.
            _ if cells.tetrahedra => {
                Quadrature::gauss(shape, degree + usize::from(number <= 2 || cells.curved))?
            }
            _ => Quadrature::gauss(shape, degree + 2)?,
        };
        Ok(Self { number, components, quadrature, nodes: mesh.number(degree)?, mesh })
    }

    pub fn dofs(&self) -> usize {
        self.components * self.nodes.count()
    }

    /// From the gallery, or for a scalar Poisson problem with `own_physics` from [`Diffusion`].
    pub fn form<T: Scalar>(&self, own_physics: bool) -> Result<Form<T>> {
        let form = match self.number {
            1 => Form::new(Mass::<3>),
            2 => Form::new(Mass::<3, 3>),
            3 | 5 if own_physics => Form::new(Diffusion),
            3 | 5 => Form::new(Poisson::<3>),
            _ => Form::new(Poisson::<3, 3>),
        };
        let form = form.active("u", &self.nodes.space(self.components, &self.quadrature)?);
        Ok(form.passive("x", &self.mesh.space(&self.quadrature)?, &narrowed(self.mesh.coordinates())))
    }
}

/// Poisson's operator as a user might write it: nothing is marked for inlining, and one helper never is.
struct Diffusion;

#[inline(never)]
fn flux<R: Real>(metric: &[[R; 3]; 3], gradient: &[R; 3]) -> [R; 3] {
    metric.map(|row| dot(row, *gradient))
}

impl Physics for Diffusion {
    type Coefficients<R: Real> = Symmetric<R, 3>;

    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> Symmetric<R, 3> {
        let dx: [[R; 3]; 3] = at.gradient("x");
        let (rows, scale) = (adjugate(dx), at.weight() / determinant(dx));
        Symmetric(rows.map(|a| rows.map(|b| scale * dot(a, b))))
    }

    fn apply<R: Real>(&self, Symmetric(metric): Symmetric<R, 3>, at: &mut impl Point<R>) {
        let gradient = at.gradient("u");
        at.test_gradient("u", flux(&metric, &gradient));
    }
}
