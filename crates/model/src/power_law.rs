//! `value = scale × size^slope`, which is a straight line on log-log axes.

/// Any two points lie on a line, so a slope is reported only from three sizes on.
pub const MIN_SIZES: usize = 3;

pub struct PowerLaw {
    pub slope: f64,
    /// A point on the line: the mean logarithm of the sizes, and that of the values.
    centre: (f64, f64),
}

impl PowerLaw {
    /// The least-squares line through positive values at distinct positive sizes.
    pub fn through(sizes: &[f64], values: &[f64]) -> Self {
        let mean_log = |all: &[f64]| all.iter().map(|one| one.ln()).sum::<f64>() / all.len() as f64;
        let centre = (mean_log(sizes), mean_log(values));
        let (mut covariance, mut variance) = (0.0, f64::MIN_POSITIVE);
        for (size, value) in sizes.iter().zip(values) {
            let across = size.ln() - centre.0;
            covariance += across * (value.ln() - centre.1);
            variance += across * across;
        }
        // Rounding makes an exact 1 or 0 come out exact, which `equals` and readers both expect.
        // Adding zero turns -0 into 0.
        Self { slope: (covariance / variance * 1e9).round() / 1e9 + 0.0, centre }
    }

    pub fn at(&self, size: f64) -> f64 {
        (self.centre.1 + self.slope * (size.ln() - self.centre.0)).exp()
    }
}
