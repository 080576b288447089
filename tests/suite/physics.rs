//! Awkward forms and coefficients, whose handling is the same on every backend.

use ceed::gallery::{Elasticity, Load, Poisson};
use ceed::io::mesh::Mesh;
use ceed::small::scale;
use ceed::{
    Ceed, Dual, Form, LinearOperator, Operator, PMultigrid, Physics, Point, Quadrature, Real, Scalar, Shape,
    Solver, Space, Symmetric, Values,
};
use ceed_conformance::model::{Random, narrow};

type Outcome<V = ()> = Result<V, Box<dyn std::error::Error>>;

/// A cube of 4 x 4 x 4 cells, held on its left side.
struct Cube {
    mesh: Mesh,
    u: Space,
    fixed: Vec<usize>,
}

impl Cube {
    fn new(degree: usize, components: usize) -> Outcome<Self> {
        let mesh = Mesh::unit_box(Shape::Hexahedron, &[4; 3])?;
        let nodes = mesh.number(degree)?;
        let left =
            nodes.on(&mesh.part("left")?)?.space(components, &Quadrature::gauss(Shape::Quadrilateral, 1)?)?;
        let u = nodes.space(components, &Quadrature::lobatto(Shape::Hexahedron, degree + 1)?)?;
        Ok(Self { mesh, u, fixed: left.entries() })
    }

    fn form<T: Scalar>(&self, physics: impl Physics) -> Outcome<Form<T>> {
        let x = self.mesh.space(self.u.basis().quadrature())?;
        Ok(Form::new(physics)
            .active("u", &self.u)
            .passive("x", &x, &narrow(self.mesh.coordinates()))
            .fix(&self.fixed))
    }
}

fn iterations<T: Scalar>(a: &Operator<T>) -> Outcome<f64> {
    iterations_with(a, &PMultigrid::new(a)?.on(a))
}

fn iterations_with<T: Scalar>(a: &Operator<T>, m: &dyn ceed::Preconditioner<T>) -> Outcome<f64> {
    let (mut b, mut x) = (a.ceed().vector_from(&vec![T::one(); a.shape().0])?, a.ceed().vector(a.shape().0)?);
    a.lift(&x, &mut b)?;
    Ok(Solver::cg().solve(a, m, &b, &mut x)?.iterations)
}

#[test]
fn p_multigrid_does_not_mind_the_unit_of_stiffness() -> Outcome {
    fn count<T: Scalar>(modulus: f64) -> Outcome<f64> {
        let form = Cube::new(2, 3)?.form::<T>(Elasticity::<3>)?.parameter("mu", T::narrow(modulus));
        iterations(&Ceed::new("/cpu/self")?.operator(&form.parameter("lambda", T::narrow(modulus)))?)
    }
    let (single, double) = (count::<f32>(1.0)?, count::<f64>(1.0)?);
    for modulus in [1e-11, 1e8, 2e11, 1e20] {
        assert!((count::<f32>(modulus)? - single).abs() <= 1.0, "{modulus}");
        assert!((count::<f64>(modulus)? - double).abs() <= 1.0, "{modulus}");
    }
    Ok(())
}

/// ∫ k ∇u · ∇v
struct Conduction;

impl Physics for Conduction {
    type Coefficients<R: Real> = Symmetric<R, 3>;

    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> Symmetric<R, 3> {
        Symmetric(scale(at.value("k"), Poisson::<3>.setup(at).0))
    }

    fn apply<R: Real>(&self, metric: Symmetric<R, 3>, at: &mut impl Point<R>) {
        Poisson::<3>.apply(metric, at);
    }
}

#[test]
fn p_multigrid_takes_a_jump_that_would_overshoot_between_the_nodes() -> Outcome {
    let cube = Cube::new(4, 1)?;
    let positions = cube.mesh.positions(&cube.mesh.number(4)?)?;
    let k: Vec<_> = positions.chunks(3).map(|x| if x[0] < 0.501 { 1e4 } else { 1.0 }).collect();
    let a = Ceed::new("/cpu/self")?.operator(&cube.form(Conduction)?.passive("k", &cube.u, &k))?;
    let (multigrid, jacobi) = (iterations(&a)?, iterations_with(&a, &a.jacobi()?)?);
    assert!(2.0 * multigrid <= jacobi, "{multigrid} iterations, and {jacobi} with Jacobi");
    Ok(())
}

#[test]
fn a_form_with_a_load_is_no_linear_operator_but_has_a_jacobian() -> Outcome {
    let (cube, ceed) = (Cube::new(1, 1)?, Ceed::new("/cpu/self")?);
    let form = cube.form(Poisson::<3>)?.plus(&cube.form(Load::<3>)?.passive("f", &cube.u, &[1.0; 125]));
    let (a, ones, mut b) = (ceed.operator(&form)?, ceed.vector_from(&[1.0; 125])?, ceed.vector(125)?);
    let solved = Solver::gmres().solve(&a, &ceed::Identity, &ones, &mut b).map(drop);
    for outcome in [solved, a.lift(&ones, &mut b), a.apply_add(&ones, &mut b)] {
        assert!(outcome.unwrap_err().to_string().contains("has a load"));
    }

    let mut jacobian = ceed.jacobian(&form, &ones)?;
    jacobian.set_passive("f", &b)?;
    assert!(jacobian.set_passive("g", &b).is_err());
    assert_eq!(
        jacobian.diagonal()?.to_vec()?,
        ceed.operator(&cube.form(Poisson::<3>)?)?.diagonal()?.to_vec()?
    );
    Ok(())
}

#[test]
fn a_norm_has_a_derivative_at_zero() {
    let g = Dual::new(0.0, 1.0);
    for norm in [(g * g).sqrt(), (g * g).powf(0.25), g.powi(3).abs().cbrt()] {
        assert_eq!(((norm + 1.0) * g).derivative(), 1.0);
    }
}

#[derive(Clone, Copy)]
struct Miscounted<R>([R; 1]);

impl<R: Real> Values<R> for Miscounted<R> {
    const COUNT: usize = 400;

    fn splat(value: R) -> Self {
        Self([value])
    }

    fn each<F: FnMut(usize, &mut R)>(&mut self, first: usize, visit: F) -> F {
        self.0.each(first, visit)
    }
}

struct Miscounting;

impl Physics for Miscounting {
    type Coefficients<R: Real> = Miscounted<R>;

    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> Miscounted<R> {
        Miscounted([at.weight()])
    }

    fn apply<R: Real>(&self, Miscounted(weight): Miscounted<R>, at: &mut impl Point<R>) {
        at.test_value("u", weight);
    }
}

#[test]
fn coefficients_that_miscount_themselves_are_refused() -> Outcome {
    let error = Ceed::new("/cpu/self")?.operator::<f64>(&Cube::new(1, 1)?.form(Miscounting)?).unwrap_err();
    assert!(error.to_string().contains("COUNT of 400, but `each` visits 1"), "{error}");
    Ok(())
}

/// Each kind of instruction of the CPU's interpreter, constants that round, and zeros whose sign shows.
struct Arithmetic;

impl Physics for Arithmetic {
    type Coefficients<R: Real> = [R; 2];

    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> [R; 2] {
        [at.weight() * at.parameter("c"), R::from(0.1) * 0.3 / 0.7]
    }

    fn apply<R: Real>(&self, [c, d]: [R; 2], at: &mut impl Point<R>) {
        let [x, y, z]: [R; 3] = at.value("from");
        let sums = [x * c + y * d + z * z + x * y, x * 0.3 - y * z, x * z + y, -(x / y) - z];
        let others = [(x * 0.0 + 0.0).atan2(-1.0), x.abs().ln().max(y), at.table("t", z * 2.0), x, d];
        at.test_value("to", (sums, others));
    }
}

#[test]
fn the_cpu_gives_the_references_bits_whichever_way_it_runs_a_function() -> Outcome {
    fn check<T: Scalar>() -> Outcome {
        let space =
            |components| Space::at_points(3, components, &Quadrature::gauss(Shape::Quadrilateral, 7)?);
        let form = Form::new(Arithmetic).active("from", &space(3)?).active("to", &space(9)?);
        let form = form.parameter("c", T::narrow(1.7)).table("t", &narrow(&[2.0, 3.0]));
        let calls = |resource: &str| -> Outcome<Vec<Vec<T>>> {
            let ceed = Ceed::new(resource)?;
            let (a, x) = (ceed.operator(&form)?, ceed.vector_from(&Random::new(1).values(3 * 3 * 49))?);
            let mut y = ceed.vector(3 * 9 * 49)?;
            (0..40).map(|_| Ok(a.residual(&x, &mut y).and_then(|()| y.to_vec())?)).collect()
        };
        assert!(calls("/cpu/self/opt")? == calls("/cpu/self/ref")?);
        Ok(())
    }
    check::<f64>()?;
    check::<f32>()
}

/// Writes u to a passive output, and nothing to an active one.
struct Probe;

impl Physics for Probe {
    type Coefficients<R: Real> = ();

    fn setup<R: Real>(&self, _: &mut impl Point<R>) {}

    fn apply<R: Real>(&self, (): (), at: &mut impl Point<R>) {
        let u: R = at.value("u");
        at.test_value("copy", u);
    }
}

#[test]
fn p_multigrid_refuses_an_operator_without_rows() -> Outcome {
    let u = Cube::new(2, 1)?.u;
    let form = Form::new(Probe).active("u", &u).passive_output("copy", &u);
    let error = PMultigrid::new(&Ceed::new("/cpu/self")?.operator::<f64>(&form)?).unwrap_err();
    assert!(matches!(error, ceed::Error::NotSquare { rows: 0, columns: 729 }), "{error}");
    Ok(())
}

#[test]
fn renumbering_refuses_a_node_that_has_no_new_place() -> Outcome {
    let form = Cube::new(1, 3)?.form::<f64>(Elasticity::<3>)?;
    let error = form.renumbered(3, |entry| if entry < 3 { entry } else { usize::MAX }).unwrap_err();
    assert!(matches!(error, ceed::Error::Invalid { what: "restriction", .. }), "{error}");
    Ok(())
}
