//! Affine maps, from a nest's axes to a tensor's indices.

use std::fmt;

use itertools::Itertools;
use smallvec::SmallVec;

/// `constant + coefficients[0] * d0 + coefficients[1] * d1 + ...`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineExpr {
    pub coefficients: Vec<i64>,
    pub constant: i64,
}

impl AffineExpr {
    pub fn constant(dims: usize, constant: i64) -> Self {
        Self { coefficients: vec![0; dims], constant }
    }

    pub fn dim(dims: usize, dim: usize) -> Self {
        Self { coefficients: (0..dims).map(|at| (at == dim).into()).collect(), constant: 0 }
    }

    /// `self + factor * other`. It saturates, so that a range check catches an overflow.
    pub fn plus_scaled(mut self, other: &Self, factor: i64) -> Self {
        let add = |sum: &mut i64, term: i64| *sum = sum.saturating_add(term.saturating_mul(factor));
        self.coefficients.iter_mut().zip(&other.coefficients).for_each(|(sum, &term)| add(sum, term));
        add(&mut self.constant, other.constant);
        self
    }

    /// The value at a point where it is known not to be negative. Axes past the point's count as 0.
    #[inline]
    pub fn at(&self, point: &[usize]) -> usize {
        let terms = self.coefficients.iter().zip(point).map(|(coefficient, &index)| coefficient * index as i64);
        (self.constant + terms.sum::<i64>()) as usize
    }

    /// [`Self::at`] every point of a non-empty box, in row-major order.
    pub fn over(&self, ranges: &[std::ops::Range<usize>]) -> impl Iterator<Item = usize> + use<> {
        self.along(ranges.iter().cloned())
    }

    /// As [`Self::over`], but without the repeats along the axes that it ignores.
    pub fn over_used_axes(&self, ranges: &[std::ops::Range<usize>]) -> impl Iterator<Item = usize> + use<> {
        self.along(
            ranges.iter().zip(&self.coefficients).map(|(range, &step)| if step == 0 { 0..1 } else { range.clone() }),
        )
    }

    fn along(&self, ranges: impl Iterator<Item = std::ops::Range<usize>>) -> Values {
        let mut values = Values { next: self.constant, left: 1, axes: SmallVec::new() };
        for (range, &step) in ranges.zip(self.coefficients.iter().chain(std::iter::repeat(&0))) {
            values.next += range.start as i64 * step;
            values.left *= range.len();
            if range.len() > 1 {
                values.axes.push((0, range.len(), step));
            }
        }
        values
    }

    /// The least and greatest value over a non-empty box of indices.
    pub fn extremes(&self, ranges: &[std::ops::Range<usize>]) -> (i64, i64) {
        let terms = self.coefficients.iter().zip(ranges);
        terms.fold((self.constant, self.constant), |(low, high), (coefficient, range)| {
            let [a, b] = [range.start as i64, range.end as i64 - 1].map(|end| coefficient.saturating_mul(end));
            (low.saturating_add(a.min(b)), high.saturating_add(a.max(b)))
        })
    }
}

/// The values of an expression over a box.
struct Values {
    next: i64,
    left: usize,
    /// The index, length and step of each axis that has several points.
    axes: SmallVec<[(usize, usize, i64); 4]>,
}

impl Iterator for Values {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        let current = self.next as usize;
        for (index, count, step) in self.axes.iter_mut().rev() {
            (*index, self.next) = (*index + 1, self.next + *step);
            if index < count {
                break;
            }
            (*index, self.next) = (0, self.next - *count as i64 * *step);
        }
        Some(current)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl fmt::Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = self.coefficients.iter().enumerate().filter(|(_, coefficient)| **coefficient != 0);
        let mut terms = used
            .map(|(dim, coefficient)| match coefficient {
                1 => format!("d{dim}"),
                _ => format!("d{dim} * {coefficient}"),
            })
            .collect_vec();
        if self.constant != 0 || terms.is_empty() {
            terms.push(self.constant.to_string());
        }
        f.write_str(&terms.join(" + "))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: usize,
    pub results: Vec<AffineExpr>,
}

impl AffineMap {
    /// The map whose results are the listed axes.
    pub fn projection(dims: usize, picked: impl IntoIterator<Item = usize>) -> Self {
        Self { dims, results: picked.into_iter().map(|dim| AffineExpr::dim(dims, dim)).collect() }
    }

    /// The sum of the results, each times its weight: with strides, an address.
    pub fn weighted_sum(&self, weights: impl IntoIterator<Item = i64>) -> AffineExpr {
        let terms = self.results.iter().zip(weights);
        terms.fold(AffineExpr::constant(self.dims, 0), |sum, (result, weight)| sum.plus_scaled(result, weight))
    }

    /// The map that applies `inner`, then `self`.
    pub fn after(&self, inner: &Self) -> Self {
        let substitute = |result: &AffineExpr| {
            let constant = AffineExpr::constant(inner.dims, result.constant);
            inner.weighted_sum(result.coefficients.iter().copied()).plus_scaled(&constant, 1)
        };
        Self { dims: inner.dims, results: self.results.iter().map(substitute).collect() }
    }
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims = (0..self.dims).map(|dim| format!("d{dim}")).join(", ");
        write!(f, "affine_map<({dims}) -> ({})>", self.results.iter().join(", "))
    }
}
