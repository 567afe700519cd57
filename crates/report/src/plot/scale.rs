/// Places positive values along a logarithmic axis.
#[derive(Clone, Copy)]
pub(super) struct LogScale {
    values: [f64; 2],
    pixels: [f64; 2],
}

impl LogScale {
    /// Fits `values` with a little room at each end.
    pub fn around(values: impl IntoIterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let (low, high) = values
            .into_iter()
            // An edited file can hold any number, and an axis that reached zero or infinity would have
            // endless ticks.
            .map(|value| value.clamp(1e-30, 1e30))
            .fold((f64::MAX, f64::MIN_POSITIVE), |(low, high), it| (it.min(low), it.max(high)));
        let room = (high / low).powf(0.05).max(1.03);
        Self { values: [low / room, high * room], pixels }
    }

    pub fn at(self, value: f64) -> f64 {
        let share = (value / self.values[0]).ln() / (self.values[1] / self.values[0]).ln();
        ((self.pixels[0] + share * (self.pixels[1] - self.pixels[0])) * 10.0).round() / 10.0
    }

    /// At most `most` round values: the finest set of mantissas that fits.
    pub fn ticks(self, most: usize) -> Vec<f64> {
        let [low, high] = self.values;
        let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
        let ticks = |mantissas: Vec<f64>| -> Vec<f64> {
            let all = decades
                .clone()
                .flat_map(|power| mantissas.iter().map(move |it| it * 10f64.powi(power)));
            all.filter(|tick| (low..=high).contains(tick)).collect()
        };
        let every =
            |step: usize| (100..1000).step_by(step).map(|it| f64::from(it) / 100.0).collect();
        let choices = [
            every(2),
            every(5),
            every(10),
            every(25),
            every(50),
            every(100),
            vec![1.0, 2.0, 5.0],
            vec![1.0, 3.0],
        ];
        choices.into_iter().map(ticks).find(|ticks| ticks.len() <= most).unwrap_or_else(|| {
            let powers = ticks(vec![1.0]);
            powers.iter().copied().step_by(powers.len().div_ceil(most).max(1)).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn extreme_values_give_a_finite_axis() {
        let ticks = super::LogScale::around([1e-320, 1e308], [0.0, 100.0]).ticks(7);
        assert!((1..=7).contains(&ticks.len()), "{ticks:?}");
    }
}
