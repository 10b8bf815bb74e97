//! How large the columns of a tensor are over many events, and which of them differ much from the rest.

use itertools::Itertools;

/// Columns belong together if they are within this factor of the largest of them.
const GROUP_RATIO: f64 = 16.0;
/// The odds against any column of a tensor being larger than its [doubt](Size::doubt) allows.
const ODDS: f64 = 20.0;

/// The finite values that one column took, and 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub range: [f32; 2],
    pub squares: f64,
    pub finite: usize,
    nonzero: usize,
}

impl Size {
    pub fn add(&mut self, value: f32) {
        if value.is_finite() {
            self.range = [self.range[0].min(value), self.range[1].max(value)];
            self.squares += f64::from(value).powi(2);
            self.finite += 1;
            self.nonzero += usize::from(value != 0.0);
        }
    }

    /// Of several columns together.
    pub fn pooled<'s>(sizes: impl IntoIterator<Item = &'s Self>) -> Self {
        sizes.into_iter().fold(Self::default(), |all, one| Self {
            range: [all.range[0].min(one.range[0]), all.range[1].max(one.range[1])],
            squares: all.squares + one.squares,
            finite: all.finite + one.finite,
            nonzero: all.nonzero + one.nonzero,
        })
    }

    pub fn peak(&self) -> f64 {
        self.range[1].max(-self.range[0]).into()
    }

    pub fn rms(&self) -> f64 {
        (self.squares / self.finite.max(1) as f64).sqrt()
    }

    /// The root mean square of the values other than 0. A ReLU's zeros say nothing of a column's size.
    fn typical(&self) -> f64 {
        (self.squares / self.nonzero.max(1) as f64).sqrt()
    }

    /// The factor by which one of so many columns may look too small by chance: n values all fall short by k with a
    /// probability of about k^-n.
    pub fn doubt(&self, columns: usize) -> f64 {
        (ODDS * columns as f64).powf(1.0 / self.nonzero as f64)
    }

    /// The most that it can be typically, as one of so many columns. It is infinite if only zeros were seen.
    pub fn at_most(&self, columns: usize) -> f64 {
        if self.nonzero == 0 { f64::INFINITY } else { self.typical() * self.doubt(columns) }
    }
}

/// The columns in groups of like size, the largest first.
pub fn groups(sizes: &[Size]) -> Vec<Vec<usize>> {
    let largest = sizes.iter().map(Size::typical).fold(0.0, f64::max);
    let ranked = sizes.iter().map(|size| size.at_most(sizes.len()).min(largest)).enumerate();
    let (mut groups, mut leader) = (Vec::<Vec<usize>>::new(), largest);
    for (column, size) in ranked.sorted_by(|a, b| b.1.total_cmp(&a.1)) {
        match groups.last_mut() {
            Some(group) if size * GROUP_RATIO >= leader => group.push(column),
            _ => {
                leader = size;
                groups.push(vec![column]);
            }
        }
    }
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::{Size, groups};

    fn sizes(scales: &[f32], events: usize, seed: u64) -> Vec<Size> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let column = |scale: &f32| {
            let mut size = Size::default();
            (0..events).for_each(|_| size.add(scale * random.random_range(-1f32..1.0).max(0.0)));
            size
        };
        scales.iter().map(column).collect()
    }

    #[test]
    fn columns_part_by_nature_and_not_by_chance() {
        for seed in 0..20 {
            assert_eq!(groups(&sizes(&[1e5, 1.0, 3e4, 0.0, 2.0, 1e-3], 40, seed)), [&[0, 2, 3][..], &[1, 4], &[5]]);
            assert_eq!(groups(&sizes(&[1.0; 2000], 4, seed)).len(), 1, "seed {seed}");
        }
    }
}
