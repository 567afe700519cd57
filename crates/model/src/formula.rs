//! Limits: numbers, quantities such as `10ms`, and formulas over the axes.

use std::sync::LazyLock;

use evidence_harness::Params;
use evidence_harness::spec::Limit;
use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};
use regex::Regex;

use crate::words::suggest;

const MAX_LENGTH: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Time,
    Bytes,
}

const UNITS: [(&str, f64, Dimension); 16] = {
    use Dimension::*;
    [
        ("ns", 1.0, Time),
        ("us", 1e3, Time),
        ("µs", 1e3, Time),
        ("μs", 1e3, Time),
        ("ms", 1e6, Time),
        ("s", 1e9, Time),
        ("m", 6e10, Time),
        ("min", 6e10, Time),
        ("h", 36e11, Time),
        ("B", 1.0, Bytes),
        ("kB", 1e3, Bytes),
        ("MB", 1e6, Bytes),
        ("GB", 1e9, Bytes),
        ("KiB", 1024.0, Bytes),
        ("MiB", 1_048_576.0, Bytes),
        ("GiB", 1_073_741_824.0, Bytes),
    ]
};

const FUNCTIONS: [&str; 10] =
    ["min", "max", "ceil", "floor", "round", "abs", "sqrt", "ln", "log2", "log10"];

/// A number with its unit, a name with the bracket that makes it a function, or anything else.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let number =
        r"([0-9][0-9_]*(?:\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?(?: *((?:[A-Za-z]|µ|μ)+))?";
    Regex::new(&format!(r"{number}|([A-Za-z_][A-Za-z0-9_]*)( *\()?|([^ ])"))
        .expect("a valid pattern")
});

#[derive(Clone, Debug)]
struct Arithmetic;

impl MakeOperators<f64> for Arithmetic {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        let binary = |prio, apply| BinOp { apply, prio, is_commutative: false };
        vec![
            Operator::make_bin("+", binary(0, |a, b| a + b)),
            Operator::make_bin_unary("-", binary(0, |a, b| a - b), |a| -a),
            Operator::make_bin("*", binary(1, |a, b| a * b)),
            Operator::make_bin("/", binary(1, |a, b| a / b)),
            Operator::make_bin("^", binary(2, f64::powf)),
            Operator::make_bin("min", binary(0, f64::min)),
            Operator::make_bin("max", binary(0, f64::max)),
            Operator::make_unary("ceil", |a| nearly_whole(a).ceil()),
            Operator::make_unary("floor", |a| nearly_whole(a).floor()),
            Operator::make_unary("round", f64::round),
            Operator::make_unary("abs", f64::abs),
            Operator::make_unary("sqrt", f64::sqrt),
            Operator::make_unary("ln", f64::ln),
            Operator::make_unary("log2", f64::log2),
            Operator::make_unary("log10", f64::log10),
        ]
    }
}

/// Undoes binary rounding, so that `ceil(0.07 * 100)` is 7 and `n / 49 * 49` is `n`.
fn nearly_whole(value: f64) -> f64 {
    if (value - value.round()).abs() <= value.abs() * 1e-14 { value.round() } else { value }
}

pub struct Formula {
    expression: FlatEx<f64, Arithmetic>,
    /// What its units measure, if it has any.
    pub dimension: Option<Dimension>,
}

impl Formula {
    pub fn of(limit: &Limit) -> Result<Self, String> {
        Self::parse(&limit.to_string())
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a formula may have at most {MAX_LENGTH} characters; shorten it"));
        }
        let mut translation = Translation::default();
        for token in TOKEN.captures_iter(text) {
            let part = |group| token.get(group).map(|found| found.as_str());
            let step = match (part(1), part(4), part(6)) {
                (Some(digits), _, _) => translation.number(digits, part(2), part(3)),
                (_, Some(name), _) => translation.name(name, part(5).is_some()),
                (_, _, symbol) => translation.symbol(symbol.unwrap_or_default()),
            };
            step.map_err(|problem| format!("cannot read `{text}`: {problem}"))?;
        }
        let complete = translation.after_operand && translation.open.is_empty();
        let expression = FlatEx::parse_wo_compile(&translation.text).ok().filter(|_| complete);
        let expression = expression.ok_or_else(|| {
            format!("cannot read `{text}`: write a formula such as `2 + ceil(n / 500)`")
        })?;
        Ok(Self { expression, dimension: translation.dimension })
    }

    pub fn axes(&self) -> &[String] {
        self.expression.var_names()
    }

    pub fn at(&self, params: &Params) -> Result<f64, String> {
        let number = |axis: &String| {
            let value = params.get(axis).and_then(|value| value.as_f64());
            value.ok_or_else(|| format!("the limit needs `{axis}` to be a number"))
        };
        let values = self.axes().iter().map(number).collect::<Result<Vec<_>, _>>()?;
        let value = self.expression.eval(&values).ok().filter(|value| value.is_finite());
        value.map(nearly_whole).ok_or_else(|| "the limit is not a finite number".into())
    }
}

/// A formula in the expression library's spelling: plain numbers, axes in braces, and
/// `min(a, b)` as `((a) min (b))`.
#[derive(Default)]
struct Translation {
    text: String,
    dimension: Option<Dimension>,
    after_operand: bool,
    /// For each open bracket, the function whose arguments a comma would separate.
    open: Vec<Option<String>>,
}

impl Translation {
    fn operand(&mut self, spelt: &str, ends_operand: bool) -> Result<(), String> {
        if std::mem::replace(&mut self.after_operand, ends_operand) {
            return Err("an operator such as `*` is missing".into());
        }
        self.text += spelt;
        Ok(())
    }

    fn number(
        &mut self,
        digits: &str,
        power: Option<&str>,
        unit: Option<&str>,
    ) -> Result<(), String> {
        let spelt = format!("{}{}", digits.replace('_', ""), power.unwrap_or_default());
        let mut value: f64 = spelt.parse().map_err(|_| format!("`{digits}` is not a number"))?;
        if let Some(unit) = unit {
            let (_, size, dimension) =
                UNITS.iter().find(|known| known.0 == unit).ok_or_else(|| {
                    format!("`{unit}` is not a unit; {}", suggest(unit, UNITS.map(|known| known.0)))
                })?;
            if self.dimension.replace(*dimension).is_some_and(|other| other != *dimension) {
                return Err("it mixes times and bytes".into());
            }
            value *= size;
        }
        if !value.is_finite() {
            return Err(format!("`{spelt}` is too large"));
        }
        self.operand(&value.to_string(), true)
    }

    fn name(&mut self, name: &str, is_call: bool) -> Result<(), String> {
        if !is_call {
            return self.operand(&format!("{{{name}}}"), true);
        }
        if !FUNCTIONS.contains(&name) {
            return Err(format!("`{name}` is not a function; {}", suggest(name, FUNCTIONS)));
        }
        let joins = matches!(name, "min" | "max");
        self.open.push(joins.then(|| name.into()));
        self.operand(&format!("{}((", if joins { "" } else { name }), false)
    }

    fn symbol(&mut self, symbol: &str) -> Result<(), String> {
        let spelt = match (symbol, self.open.last()) {
            ("(", _) => {
                self.open.push(None);
                return self.operand("((", false);
            }
            // As in mathematics, -n^2 is -(n^2).
            ("-", _) if !self.after_operand && self.text.ends_with('(') | self.text.is_empty() => {
                return self.operand("0-", false);
            }
            (_, _) if !self.after_operand => return Err(format!("`{symbol}` is out of place")),
            (")", Some(_)) => {
                self.open.pop();
                self.text += "))";
                return Ok(());
            }
            (",", Some(Some(function))) => format!(") {function} ("),
            (",", _) => return Err("write numbers without commas, as in 1000 or 1.5".into()),
            ("+" | "-" | "*" | "/" | "^", _) => symbol.into(),
            _ => return Err(format!("`{symbol}` is out of place")),
        };
        self.text += &spelt;
        self.after_operand = false;
        Ok(())
    }
}

/// A positive length of time such as `30s`.
pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    const YEAR_NS: f64 = 365.0 * 864e11;
    let formula = Formula::parse(text).ok().filter(|it| it.dimension == Some(Dimension::Time));
    let ns = formula.and_then(|formula| formula.at(&Params::new()).ok());
    ns.filter(|ns| *ns > 0.0 && *ns <= YEAR_NS)
        .map(|ns| std::time::Duration::from_nanos(ns as u64))
        .ok_or_else(|| {
            format!("`{text}` is not a length of time; write it like 500ms, 30s or 5min")
        })
}
