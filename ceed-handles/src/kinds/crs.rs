//! Matrices of cells, converted to compressed rows.

use ceed::{CellPattern, Crs, CrsMatrix, Result};

use crate::{Context, Kind, Operator, OperatorUser, Shared, Values};

const NAME: &str = "a CRS matrix";

/// One of the matrices that a conversion fills.
struct Part {
    conversion: Shared<Conversion>,
    is_f: bool,
}

enum Conversion {
    Whole(Box<Crs>),
    Partitioned(Box<Crs<f64, 2>>),
}

impl Operator {
    /// The CRS form of a matrix of cells, whose values are zero until they are set.
    pub fn crs(context: &Context, pattern: &CellPattern) -> Result<Self> {
        let conversion = context.share("operator", Conversion::Whole(Box::new(context.ceed().crs(pattern)?)));
        Self::new(context, Part { conversion, is_f: false })
    }

    /// Like [`crs`](Self::crs), as E and F. Setting the values of either sets those of both.
    pub fn partitioned_crs(
        context: &Context,
        pattern: &CellPattern,
        e_blocks: usize,
    ) -> Result<(Self, Self)> {
        let parts = Box::new(context.ceed().partitioned_crs(pattern, e_blocks)?);
        let conversion = context.share("operator", Conversion::Partitioned(parts));
        let part = |is_f| Self::new(context, Part { conversion: conversion.clone(), is_f });
        Ok((part(false)?, part(true)?))
    }

    /// Lends the CRS matrix that it is.
    pub fn read_crs<R>(&self, body: impl FnOnce(&CrsMatrix) -> Result<R>) -> Result<R> {
        self.read_as(NAME, |part: &Part| part.read(body))
    }
}

impl Part {
    fn read<R>(&self, body: impl FnOnce(&CrsMatrix) -> Result<R>) -> Result<R> {
        self.conversion.read(|conversion| match conversion {
            Conversion::Whole(crs) => body(crs.matrix()),
            Conversion::Partitioned(crs) => body(if self.is_f { crs.f() } else { crs.e() }),
        })
    }
}

impl Kind for Part {
    fn name(&self) -> &'static str {
        NAME
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        self.read(|matrix| user(matrix))
    }

    fn apply_transposed(&self, x: &ceed::Vector, y: &mut ceed::Vector) -> Result<()> {
        self.read(|matrix| matrix.apply_transposed(x, y))
    }

    fn set_values(&mut self, values: Values<'_>) -> Result<()> {
        fn set<const PARTS: usize>(crs: &mut Crs<f64, PARTS>, values: Values<'_>) -> Result<()> {
            match values {
                Values::Host(values) => crs.set_values(values),
                Values::Backend(values) => crs.set_values_from(values),
            }
        }
        self.conversion.write(|conversion| match conversion {
            Conversion::Whole(crs) => set(crs, values),
            Conversion::Partitioned(crs) => set(crs, values),
        })
    }
}
