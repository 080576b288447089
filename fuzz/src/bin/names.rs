//! The names of choices, and the sizes of generated reservoirs and scenes.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use ceed_core::{Eval, Method, PreconditionerKind, RowOrder, Shape, gallery};
use ceed_io::bal::Scene;
use ceed_io::reservoir::Reservoir;

/// What `text` means, which must survive being displayed and parsed again.
fn parsed<T: FromStr + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse().ok().as_ref(), Some(&value));
    Some(value)
}

/// Whether sizes such as `4x3x2` are generated or refused at once.
fn quick(sizes: impl Display) -> bool {
    let product: f64 =
        sizes.to_string().split('x').map(|size| size.parse::<f64>().unwrap().max(1.0)).product();
    !(2e3..1e18).contains(&product)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    parsed::<Method>(text);
    parsed::<PreconditionerKind>(text);
    parsed::<RowOrder>(text);
    parsed::<Shape>(text);
    parsed::<Eval>(text);
    parsed::<gallery::Name>(text);
    parsed::<Reservoir>(text).filter(|grid| quick(grid)).map(|grid| grid.generate());
    parsed::<Scene>(text).filter(|scene| quick(scene)).map(|scene| scene.generate());
});
