//! Ready-made physics, written with the same API as a caller's own.
//!
//! Each takes the coordinates as the passive field `"x"`, and its unknown as the active field `"u"`. `D` is the
//! dimension of the cells, `C` the components of the unknown, and `N` the coordinates of a point.

use crate::small::{adjugate, determinant, matrix, measure, product, scale, trace, transpose};
use crate::{Error, Form, Physics, Point, Real, Result, Scalar, Symmetric};

/// One of the gallery's linear operators, for a choice at run time. It is [`Named`](crate::Named).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are the types of this module")]
pub enum Name {
    Mass,
    Poisson,
    Elasticity,
}

impl Name {
    /// The parameters that its form must be given.
    pub fn parameters(self) -> &'static [&'static str] {
        if self == Self::Elasticity { &["lambda", "mu"] } else { &[] }
    }

    /// Its form on cells of `dimension`, for an unknown with one component or one for each dimension. A
    /// program that calls this compiles all 12 such physics.
    pub fn form<T: Scalar>(self, dimension: usize, components: usize) -> Result<Form<T>> {
        macro_rules! among {
            ($physics:ident) => {
                match (dimension, components) {
                    (1, 1) => Some(Form::new($physics::<1, 1>)),
                    (2, 1) => Some(Form::new($physics::<2, 1>)),
                    (2, 2) => Some(Form::new($physics::<2, 2>)),
                    (3, 1) => Some(Form::new($physics::<3, 1>)),
                    (3, 3) => Some(Form::new($physics::<3, 3>)),
                    _ => None,
                }
            };
        }
        let form = match (self, dimension, components) {
            (Self::Mass, ..) => among!(Mass),
            (Self::Poisson, ..) => among!(Poisson),
            (Self::Elasticity, 2, 2) => Some(Form::new(Elasticity::<2>)),
            (Self::Elasticity, 3, 3) => Some(Form::new(Elasticity::<3>)),
            (Self::Elasticity, ..) => None,
        };
        form.ok_or_else(|| {
            let takes = match self {
                Self::Elasticity => "2 or 3 dimensions, with a component for each",
                _ => "1 to 3 dimensions, with one component or one for each",
            };
            let cause = format!("{self} takes {takes}, not {dimension} with {components}");
            Error::invalid("gallery operator", cause)
        })
    }
}

/// ∫ u · v. On the faces of a solid it is `Mass::<2, C, 3>`.
#[derive(Clone, Copy, Debug)]
pub struct Mass<const D: usize, const C: usize = 1, const N: usize = D>;

impl<const D: usize, const C: usize, const N: usize> Physics for Mass<D, C, N> {
    type Coefficients<R: Real> = R;

    #[inline(always)]
    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> R {
        let dx: [[R; D]; N] = at.gradient("x");
        at.weight() * measure(dx)
    }

    #[inline(always)]
    fn apply<R: Real>(&self, volume: R, at: &mut impl Point<R>) {
        let u: [R; C] = at.value("u");
        at.test_value("u", scale(volume, [u]));
    }
}

/// ∫ f · v, for the passive field `"f"`. It reads no active field, so
/// [`evaluate`](crate::Operator::evaluate) gives it.
#[derive(Clone, Copy, Debug)]
pub struct Load<const D: usize, const C: usize = 1, const N: usize = D>;

impl<const D: usize, const C: usize, const N: usize> Physics for Load<D, C, N> {
    type Coefficients<R: Real> = [[R; C]; 1];

    #[inline(always)]
    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> [[R; C]; 1] {
        scale(Mass::<D, C, N>.setup(at), at.value("f"))
    }

    #[inline(always)]
    fn apply<R: Real>(&self, load: [[R; C]; 1], at: &mut impl Point<R>) {
        at.test_value("u", load);
    }
}

/// ∫ ∇u : ∇v
#[derive(Clone, Copy, Debug)]
pub struct Poisson<const D: usize, const C: usize = 1>;

impl<const D: usize, const C: usize> Physics for Poisson<D, C> {
    /// w |J| J⁻¹ J⁻ᵀ
    type Coefficients<R: Real> = Symmetric<R, D>;

    #[inline(always)]
    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> Symmetric<R, D> {
        let dx: [[R; D]; D] = at.gradient("x");
        let adjugate = adjugate(dx);
        Symmetric(scale(at.weight() / determinant(dx).abs(), product(adjugate, transpose(adjugate))))
    }

    #[inline(always)]
    fn apply<R: Real>(&self, Symmetric(metric): Symmetric<R, D>, at: &mut impl Point<R>) {
        let du: [[R; D]; C] = at.gradient("u");
        at.test_gradient("u", product(du, metric));
    }
}

/// ∫ σ(u) : ∇v, with σ = λ tr(ε) I + 2 μ ε for the small strain ε, and the parameters `"lambda"` and `"mu"`. In
/// 2D that is plane strain.
#[derive(Clone, Copy, Debug)]
pub struct Elasticity<const D: usize>;

impl<const D: usize> Physics for Elasticity<D> {
    /// The adjugate of J, and w / |J|.
    type Coefficients<R: Real> = ([[R; D]; D], R);

    #[inline(always)]
    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> Self::Coefficients<R> {
        let dx: [[R; D]; D] = at.gradient("x");
        (adjugate(dx), at.weight() / determinant(dx).abs())
    }

    #[inline(always)]
    fn apply<R: Real>(&self, (adjugate, weight): Self::Coefficients<R>, at: &mut impl Point<R>) {
        let du: [[R; D]; D] = product(at.gradient("u"), adjugate);
        let (pressure, shear) = (weight * at.parameter("lambda") * trace(du), weight * at.parameter("mu"));
        let stress: [[R; D]; D] = matrix(
            #[inline(always)]
            |i, j| {
                if i == j { shear * (du[i][i] + du[i][i]) + pressure } else { shear * (du[i][j] + du[j][i]) }
            },
        );
        at.test_gradient("u", product(stress, transpose(adjugate)));
    }
}
