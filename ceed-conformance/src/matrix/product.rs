//! The product, over block sizes and shapes.

use ceed_core::{BlockPattern, Ceed, LinearOperator, Scalar};

use super::{check_matrix, ragged_rows};
use crate::check::{each, equal, same_bits};
use crate::fixture::{borrowed_image, image};
use crate::model::{Graph, Random, Sparse, narrow, widen};
use crate::{Outcome, check};

fn check_rows<T: Scalar>(ceed: &Ceed, block_size: usize, width: usize, rows: &[Vec<usize>]) -> Outcome {
    let model = Sparse::<T>::random(block_size, width, rows, &mut Random::new(1));
    check_matrix(&model.upload(ceed)?, &model)
}

pub fn blocks_are_row_major<T: Scalar>(ceed: &Ceed) -> Outcome {
    let pattern = BlockPattern::rectangular(2, 2, &[0, 2], &[0, 1])?;
    let a = ceed.matrix(&pattern, &narrow::<T>(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]))?;
    let y = image(ceed, &narrow(&[1.0, 10.0, 100.0, 1000.0]), 2, |x, y| a.apply(x, y))?;
    equal("A x", widen(&y), vec![6521.0, 8743.0])
}

pub fn sizes_zero_and_one_multiply<T: Scalar>(ceed: &Ceed) -> Outcome {
    let shapes = [(0, vec![]), (4, vec![]), (0, vec![vec![]; 4]), (4, vec![vec![]; 4]), (1, vec![vec![0]])];
    each("block size", [1, 3], |size| {
        each("width and rows", &shapes, |(width, rows)| check_rows::<T>(ceed, size, *width, rows))
    })
}

pub fn every_block_size_multiplies<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", (1..=12).chain([40, 70]), |size| {
        let len = if size <= 12 { 101 } else { 5 };
        check_rows::<T>(ceed, size, len, Graph::scattered(len, 8, &mut Random::new(2)).rows())
    })
}

pub fn rectangular_matrices_multiply<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", 1..=4, |size| {
        each("block shape", [(1, 300), (300, 1), (37, 150), (150, 37)], |(height, width)| {
            check_rows::<T>(ceed, size, width, &ragged_rows(height, width, 9, &mut Random::new(3)))
        })
    })
}

pub fn empty_rows_give_zero<T: Scalar>(ceed: &Ceed) -> Outcome {
    let mut rows = Graph::chain(900).rows().to_vec();
    (0..3).chain(100..500).chain([601]).chain(830..900).for_each(|row| rows[row].clear());
    each("block size", 1..=4, |size| check_rows::<T>(ceed, size, 900, &rows))
}

pub fn long_rows_among_short_ones_multiply<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size and rows", [(1, 5000), (2, 1500), (3, 1500), (4, 1500), (12, 60)], |(size, count)| {
        let long = [(0, 40), (count / 2, count / 5), (count / 2 + 1, count), (count - 1, count)];
        let graph =
            Graph::chain(count).with(long.into_iter().flat_map(|(row, len)| (0..len).map(move |k| (row, k))));
        check_rows::<T>(ceed, size, count, graph.rows())
    })
}

pub fn a_large_matrix_multiplies_to_the_same_bits_twice<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", [1, 3], |size| {
        let graph = if size == 1 { Graph::grid_27([25, 23, 21]) } else { Graph::grid_7([21, 20, 19]) };
        let mut random = Random::new(4);
        let model = Sparse::<T>::dominant(size, &graph, &mut random);
        let x = random.values(model.rows());
        let run = || image(ceed, &x, x.len(), |x, y| model.upload(ceed)?.apply(x, y));
        let first = run()?;
        check::product(&first, &model, &x)?;
        same_bits("the second product", &run()?, &first)
    })
}

pub fn a_nan_reaches_only_the_rows_that_use_it<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", 1..=5, |size| {
        let mut model = Sparse::<T>::dominant(size, &Graph::chain(50), &mut Random::new(5));
        model.update(
            |row, column, value| if (row, column) == (30 * size, 29 * size) { f64::NAN } else { value },
        );
        let mut x = vec![T::one(); 50 * size];
        (x[0], x[10 * size]) = (T::nan(), T::nan());
        let y = image(ceed, &x, x.len(), |x, y| model.upload(ceed)?.apply(x, y))?;
        let expected = (0..2 * size).chain(9 * size..12 * size).chain([30 * size]).collect::<Vec<_>>();
        equal("the rows with a NaN", (0..y.len()).filter(|&row| y[row].is_nan()).collect(), expected)
    })
}

pub fn the_product_stays_inside_borrowed_memory<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", 1..=5, |size| {
        let mut random = Random::new(6);
        let model = Sparse::<T>::dominant(size, &Graph::grid_7([5, 5, 3]), &mut random);
        let (a, x) = (model.upload(ceed)?, random.values(model.rows()));
        check::product(&borrowed_image(ceed, &x, x.len(), |x, y| a.apply(x, y))?, &model, &x)
    })
}
