//! The names of choices that are made at run time: on a command line, in a settings file, from another language.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Eval, Method, PreconditionerKind, Result, RowOrder, Shape, gallery};

/// A choice that is parsed from, and displayed as, one of a few names.
pub trait Named: FromStr<Err = Error> + fmt::Display + Copy + 'static {
    /// Each name with its meaning.
    const NAMES: &[(&str, Self)];
}

fn parse<N: Named>(what: &'static str, name: &str) -> Result<N> {
    N::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice).ok_or_else(|| {
        let known: Vec<_> = N::NAMES.iter().map(|&(known, _)| known).collect();
        Error::invalid(what, format!("{name:?} is none of {}", known.join(", ")))
    })
}

macro_rules! named {
    ($type:ty, $what:literal, $($variant:ident: $name:literal $(| $alias:literal)?),+) => {
        impl Named for $type {
            const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant)),+];
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                $($(if name == $alias {
                    return Ok(Self::$variant);
                })?)+
                parse($what, name)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }
    };
}

named! {
    PreconditionerKind, "preconditioner",
    None: "none", Jacobi: "jacobi", BlockJacobi: "block-jacobi", Ilu0: "ilu0", Amg: "amg", Cpr: "cpr",
    Chebyshev: "chebyshev"
}
named! { RowOrder, "ordering", Natural: "natural", Multicolour: "multicolour" | "multicolor" }
named! {
    gallery::Name, "gallery operator",
    Mass: "mass", Poisson: "poisson", Elasticity: "elasticity"
}
named! {
    Shape, "shape",
    Line: "line", Quadrilateral: "quadrilateral", Hexahedron: "hexahedron", Triangle: "triangle",
    Tetrahedron: "tetrahedron"
}
named! { Eval, "evaluation", Value: "value", Gradient: "gradient", Divergence: "divergence", Curl: "curl" }

impl Named for Method {
    const NAMES: &[(&str, Self)] = &[("bicgstab", Self::Bicgstab), ("cg", Self::Cg), ("gmres", Self::GMRES)];
}

/// Also takes `gmres(RESTART)`.
///
/// ```
/// let method: ceed::Method = "gmres(50)".parse()?;
/// assert_eq!(method, ceed::Method::Gmres { restart: 50 });
/// assert_eq!(method.to_string(), "gmres(50)");
/// assert!("minres".parse::<ceed::Method>().unwrap_err().to_string().contains("none of bicgstab, cg, gmres"));
/// # Ok::<(), ceed::Error>(())
/// ```
impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let restart = name.strip_prefix("gmres(").and_then(|rest| rest.strip_suffix(')')?.parse().ok());
        restart.map_or_else(|| parse("method", name), |restart| Ok(Self::Gmres { restart }))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Self::NAMES.iter().find(|(_, method)| method == self), self) {
            (Some((name, _)), _) => f.pad(name),
            (None, Self::Gmres { restart }) => f.pad(&format!("gmres({restart})")),
            (None, other) => fmt::Debug::fmt(other, f),
        }
    }
}
