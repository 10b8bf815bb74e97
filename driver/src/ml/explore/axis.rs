//! A logarithmic axis, for the plots in the terminal and on the page.

use itertools::Itertools;

pub struct Axis {
    least: f64,
    most: f64,
}

impl Axis {
    /// Over positive values, with `margin` as a factor of room at each end.
    pub fn over(values: impl Iterator<Item = f64>, margin: f64) -> Self {
        let (least, most) = values.filter(|&value| value > 0.0).minmax().into_option().unwrap_or((1.0, 1.0));
        let margin = if most < 1.1 * least { margin.max(1.25) } else { margin };
        Self { least: least / margin, most: most * margin }
    }

    /// From 0 at the least value to 1 at the greatest.
    pub fn share(&self, value: f64) -> f64 {
        ((value.max(self.least) / self.least).ln() / (self.most / self.least).ln()).min(1.0)
    }

    pub fn value(&self, share: f64) -> f64 {
        self.least * (self.most / self.least).powf(share)
    }

    fn holds(&self, value: f64) -> bool {
        (self.least..=self.most).contains(&value)
    }

    pub fn powers_of_two(&self) -> impl Iterator<Item = f64> {
        (0..16).map(|power| f64::from(1 << power)).filter(|&value| self.holds(value))
    }

    /// Round values, as finely spaced as leaves their labels room.
    pub fn round_values(&self) -> Vec<f64> {
        const MOST: usize = 8;
        let decades = self.least.log10().floor() as i32..=self.most.log10().ceil() as i32;
        let with = |units: &[u8]| {
            let values = decades
                .clone()
                .cartesian_product(units)
                .filter_map(|(decade, unit)| format!("{unit}e{}", decade - 1).parse().ok());
            values.filter(|&value| self.holds(value)).collect_vec()
        };
        let (tenths, halves) = ((10..100).collect_vec(), (10..100).step_by(5).collect_vec());
        let spacings: [&[u8]; 6] = [
            &tenths,
            &halves,
            &[10, 12, 15, 20, 25, 30, 40, 50, 60, 80],
            &[10, 15, 20, 30, 40, 50, 70],
            &[10, 20, 50],
            &[10, 30],
        ];
        spacings.into_iter().map(with).find(|values| values.len() <= MOST).unwrap_or_else(|| with(&[10]))
    }
}

#[test]
fn ticks_are_round_at_any_range() {
    let ticks = |least, most| Axis::over([least, most].into_iter(), 1.0).round_values();
    assert_eq!(ticks(0.28, 1.3), [0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.2]);
    assert_eq!(ticks(2e-8, 2e-3), [1e-7, 1e-6, 1e-5, 1e-4, 1e-3]);
    assert_eq!(ticks(1.0, 1.0), [0.8, 0.85, 0.9, 0.95, 1.0]);
}
