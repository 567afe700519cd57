use evidence_harness::Params;
use evidence_model::formula::{Formula, duration};
use evidence_model::rules::gate_text;
use proptest::prelude::*;

fn value(text: &str) -> Result<f64, String> {
    let params: Params = [("n", 1000), ("minutes", 7), ("e", 2)]
        .into_iter()
        .map(|(k, v)| (k.into(), v.into()))
        .collect();
    Formula::parse(text)?.at(&params)
}

#[test]
fn formulas_mean_what_they_say() {
    for (text, expected) in [
        ("min(n, 50) + ceil(n / 500)", 52.0),
        ("max(1, min(n, 3, 9)) * 2", 6.0),
        ("minutes - e - 1", 4.0),
        ("n / 10 / 5 * 2", 40.0),
        ("-e^2 + 10", 6.0),
        ("ceil(0.07 * 100)", 7.0),
        ("n / 49 * 49", 1000.0),
        ("1e3 + 1_000", 2000.0),
        ("10ms + 2 µs * n", 12e6),
        ("1.5MB", 1.5e6),
    ] {
        assert_eq!(value(text), Ok(expected), "{text}");
    }
}

#[test]
fn nonsense_is_refused() {
    for text in [
        "",
        "1 +",
        "2 n",
        "(1",
        "1)",
        "1,000",
        "1,5",
        "ceil(1, 2)",
        "cel(1)",
        "10xs",
        "1/0",
        "1ms + 1B",
        "n % 2",
    ] {
        assert!(value(text).is_err(), "{text}");
    }
    assert!(value(&"(".repeat(9999)).unwrap_err().contains("at most 500"));
    assert!(duration("30").is_err() && duration("0s").is_err());
    assert_eq!(duration("1.5min").unwrap().as_secs(), 90);
}

/// A formula's text, with its value worked out directly.
fn expression() -> impl Strategy<Value = (String, f64)> {
    let leaf = prop_oneof![
        (0..20u8).prop_map(|it| (it.to_string(), f64::from(it))),
        Just(("n".to_string(), 1000.0))
    ];
    leaf.prop_recursive(4, 16, 3, |inner| {
        (inner.clone(), inner.clone(), inner, 0..5).prop_map(|((a, x), (b, y), (c, z), form)| {
            match form {
                0 => (format!("({a} - {b} + {c})"), x - y + z),
                1 => (format!("({a} - {b} * {c})"), x - y * z),
                2 => (format!("min({a}, {b} + {c})"), x.min(y + z)),
                3 => (format!("max({a} * {b}, {c})"), (x * y).max(z)),
                _ => (format!("ceil({a} / 8 - {b})"), (x / 8.0 - y).ceil()),
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

    #[test]
    fn any_nesting_evaluates_right((text, expected) in expression()) {
        prop_assume!(text.len() <= 500 && expected.abs() < 1e12);
        prop_assert_eq!(value(&text), Ok(expected));
    }

    #[test]
    fn a_typed_rule_reads_back_from_its_description(text in "[a-z.]{1,8} ?(==|<=|>=) ?[0-9a-z+ ()]{0,8}[0-9]") {
        let gate = gate_text::parse(&text).unwrap();
        prop_assert_eq!(gate_text::parse(&gate_text::describe(&gate)), Ok(gate));
    }

    #[test]
    fn a_typed_value_keeps_its_spelling_unless_it_is_a_short_whole_number(text in "[-+0-9._eE]{0,6}|true|\\PC{0,4}") {
        let value = evidence_harness::Value::parse(&text);
        let number = text.replace('_', "").parse::<f64>().ok();
        prop_assert!(value.to_string() == text || (value.as_count().is_some() && value.as_f64() == number));
    }

    #[test]
    fn no_text_panics_or_gives_a_value_that_is_not_finite(text in "([-+*/^(), .]|[0-9]{1,3}|n|e|ms|min\\(|ceil\\(|\\PC){0,12}") {
        prop_assert!(value(&text).map_or(true, f64::is_finite));
    }
}
