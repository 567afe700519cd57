use evidence_harness::Params;
use evidence_harness::spec::Limit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formula::{Dimension, Formula};

/// How far a figure may move either way: a whole number, a size such as `"2MB"`, or a share of the
/// old value such as `"1%"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Limit", into = "Limit")]
pub enum Tolerance {
    Absolute(u64),
    Percent(f64),
}

impl Tolerance {
    pub fn allows(self, old: u64, new: u64) -> bool {
        let moved = old.abs_diff(new);
        match self {
            Self::Absolute(most) => moved <= most,
            // The tiny excess keeps a move of exactly 0.7% inside "0.7%" despite binary rounding.
            Self::Percent(most) => moved as f64 * 100.0 <= old as f64 * most * (1.0 + 1e-12),
        }
    }
}

impl TryFrom<Limit> for Tolerance {
    type Error = String;

    fn try_from(written: Limit) -> Result<Self, String> {
        let text = written.to_string();
        let amount = |text: &str| {
            let formula = Formula::parse(text).ok()?;
            let value = formula.at(&Params::new()).ok()?;
            (value >= 0.0 && formula.dimension != Some(Dimension::Time)).then_some(value)
        };
        let tolerance = match text.trim().strip_suffix('%') {
            Some(percent) => amount(percent).map(Self::Percent),
            None => {
                amount(&text).filter(|it| it.fract() == 0.0).map(|it| Self::Absolute(it as u64))
            }
        };
        tolerance.ok_or_else(|| {
            format!("`{text}` is not a tolerance; write a whole number, or a share such as \"1%\"")
        })
    }
}

impl From<Tolerance> for Limit {
    fn from(tolerance: Tolerance) -> Self {
        match tolerance {
            Tolerance::Absolute(most) => Self::Number(most as f64),
            Tolerance::Percent(most) => Self::Formula(format!("{most}%")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Tolerance, String> {
        Limit::from(text).try_into()
    }

    #[test]
    fn both_ends_are_included_in_either_direction() {
        for (text, old, inside, outside) in [
            ("5", 100, [95, 105], [94, 106]),
            ("0.7 %", 1000, [993, 1007], [992, 1008]),
            ("1kB", 5000, [4000, 6000], [3999, 6001]),
            ("1%", 0, [0, 0], [1, 2]),
        ] {
            let allows = |new| parse(text).unwrap().allows(old, new);
            assert_eq!(
                [inside.map(allows), outside.map(allows)],
                [[true; 2], [false; 2]],
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_what_could_mean_two_things_or_nothing() {
        for text in ["0.01", "-1", "-1%", "1,5%", "%", "10ms", "n", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
