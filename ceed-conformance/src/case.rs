//! The cases as values, and as `#[test]`s.

use ceed_core::Ceed;

use crate::{Failure, Outcome};

/// One behaviour that every backend has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Case {
    /// The operation that it belongs to, such as `vector` or `ilu`.
    pub group: &'static str,
    /// The behaviour, unique within the group.
    pub name: &'static str,
    /// Checks it in each scalar type that it applies to. Some cases count the context's memory, so
    /// nothing else may use the context meanwhile.
    pub run: fn(&Ceed) -> Outcome,
}

macro_rules! table {
    ($($group:ident { $($name:ident: $($type:ident)+,)* })*) => {
        &[$($(Case {
            group: stringify!($group),
            name: stringify!($name),
            run: |ceed| {
                $(crate::$group::$name::<$type>(ceed).map_err(|f| f.within(stringify!($type)))?;)+
                Ok(())
            },
        },)*)*]
    };
}

/// Every case, group by group.
pub fn cases() -> &'static [Case] {
    // As a constant, every crate that calls this would compile all cases again.
    static CASES: &[Case] = crate::with_cases!([table]);
    CASES
}

/// Runs the case of this group and name.
pub fn run(group: &str, name: &str, ceed: &Ceed) -> Outcome {
    let case = cases().iter().find(|case| case.group == group && case.name == name);
    (case.ok_or_else(|| Failure::new(format!("there is no case {group}::{name}")))?.run)(ceed)
}

/// Declares every case as a `#[test]`, in one module per group.
///
/// The expression makes a fresh `Ceed` for each test, and may use `?` on a `ceed` result.
/// Attributes before it go on every test.
///
/// ```
/// mod cpu {
///     ceed_conformance::conformance_tests!(ceed_core::Ceed::new("/cpu/self")?);
/// }
/// mod gpu {
///     ceed_conformance::conformance_tests!(#[ignore = "needs a GPU"] ceed_core::Ceed::new("/gpu")?);
/// }
/// ```
#[macro_export]
macro_rules! conformance_tests {
    (@attributes [$($seen:tt)*] #[$attribute:meta] $($rest:tt)+) => {
        $crate::conformance_tests!(@attributes [$($seen)* #[$attribute]] $($rest)+);
    };
    (@attributes $attributes:tt $ceed:expr $(,)?) => {
        fn conformance_context() -> ::std::result::Result<$crate::Ceed, $crate::Failure> {
            ::std::result::Result::Ok($ceed)
        }
        $crate::with_cases!([$crate::conformance_tests] @groups $attributes);
    };
    (@groups $attributes:tt $($group:ident { $($name:ident: $($type:ident)+,)* })*) => {
        $(mod $group {
            $($crate::conformance_tests!(@test $attributes $group $name);)*
        })*
    };
    (@test [$($attribute:tt)*] $group:ident $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() -> $crate::Outcome {
            $crate::run(stringify!($group), stringify!($name), &super::conformance_context()?)
        }
    };
    ($($input:tt)+) => {
        $crate::conformance_tests!(@attributes [] $($input)+);
    };
}
