use evidence_model::GateStatus::*;
use evidence_model::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::script::*;

fn gated(metric: &str, sizes: &str, max: f64) -> LaneResult {
    lane(&format!(
        "axes.n = {sizes}\n[variants.a]\n[gates.g]\nmetric = '{metric}'\nslope_over = 'n'\nmax = {max}"
    ))
}

/// How many of 200 seeded trials end in each status. Samples have 10% noise, and runs 3% more.
fn trials(
    sizes: &str,
    max: f64,
    truth: impl Fn(f64, usize, usize) -> f64,
) -> impl Fn(GateStatus) -> usize {
    let trial = |seed| {
        let mut random = random(seed);
        let mut noise = |spread: f64| (spread * random.sample::<f64, _>(StandardNormal)).exp();
        let result = timed(gated("time", sizes, max), 5, |cell, round| {
            let offset = noise(0.03);
            (0..9).map(|sample| truth(size(cell), round, sample) * offset * noise(0.1)).collect()
        });
        verdict(result).0
    };
    let statuses: Vec<GateStatus> = (0..200).map(trial).collect();
    move |wanted| statuses.iter().filter(|status| **status == wanted).count()
}

const DECADES: &str = "[10, 100, 1000]";

#[test]
fn flat_data_passes_despite_one_slow_sample_or_run() {
    let slow_sample =
        trials(
            DECADES,
            0.2,
            |n, round, sample| if (n, round, sample) == (1000.0, 2, 4) { 5e3 } else { 1e3 },
        );
    assert_eq!(slow_sample(Pass), 200);
    let slow_run =
        trials(DECADES, 0.2, |n, round, _| if (n, round) == (1000.0, 2) { 5e3 } else { 1e3 });
    assert!(slow_run(Pass) >= 198 && slow_run(Fail) == 0, "{}", slow_run(Pass));
}

#[test]
fn quadratic_work_behind_a_fixed_cost_fails() {
    for sizes in [DECADES, "[1, 10, 100, 1000]", "[250, 500, 1000]"] {
        let outcomes = trials(sizes, 1.3, |n, _, _| 1e6 + 10.0 * n * n);
        assert!(outcomes(Fail) >= 190 && outcomes(Pass) == 0, "{sizes}: {}", outcomes(Fail));
    }
}

#[test]
fn linear_work_behind_a_fixed_cost_never_fails() {
    for sizes in [DECADES, "[1, 10, 100, 1000]", "[250, 500, 1000]"] {
        for per_item in [1.2e3, 1e4, 1e6] {
            assert_eq!(
                trials(sizes, 1.3, |n, _, _| 1e6 + per_item * n)(Fail),
                0,
                "{sizes} {per_item}"
            );
        }
    }
}

#[test]
fn a_steep_last_segment_alone_does_not_fail() {
    let outcomes =
        trials(
            "[1e3, 1e4, 1e5, 1e6]",
            1.85,
            |n, _, _| if n > 1e5 { n * 10f64.powf(0.94) } else { n },
        );
    assert_eq!(outcomes(Pass), 200);
}

#[test]
fn counter_slopes_are_exact_and_see_through_fixed_cost() {
    let status = |max, count: fn(f64) -> f64| {
        verdict(counted(gated("ops", DECADES, max), |it| vec![count(size(it)) as u64])).0
    };
    assert_eq!(status(0.0, |_| 0.0), Pass);
    assert_eq!(status(1.0, |n| 6.0 * n), Pass);
    assert_eq!(status(1.0, |n| 500.0 + 6.0 * n), Pass);
    assert_eq!(status(1.0, |n| (n / 500.0).ceil()), Pass);
    assert_eq!(status(0.1, |n| (n / 500.0).floor()), Fail);
    assert_eq!(status(0.99, |n| n), Fail);
    assert_eq!(status(1.3, |n| 1e5 + n * n), Fail);
}

#[test]
fn a_slope_has_segments_and_a_class() {
    let mut result = counted(gated("ops", DECADES, 3.0), |cell| vec![size(cell).powi(2) as u64]);
    judge(&mut result, false);
    let slope = &result.verdicts.slopes[0];
    assert_eq!((slope.slope, slope.class, slope.segments[1].slope), (2.0, Growth::Quadratic, 2.0));
    let classes =
        [0.14, 0.15, 1.15, 1.16, 1.85, 2.16].map(|slope| words::name_of(&Growth::of(slope)));
    assert_eq!(
        classes,
        ["constant", "sub-linear", "linear", "super-linear", "quadratic", "super-quadratic"]
    );
}
