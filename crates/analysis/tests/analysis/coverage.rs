//! The intervals and verdicts under a scripted clock, with the real stopping rule.

use evidence_analysis::stopping;
use evidence_model::*;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Cauchy, StandardNormal};

use crate::script::*;

const GOAL: stopping::Goal = stopping::Goal { lanes: 1, rule_out: 0.1, precision: None };
const TRIALS: u64 = 400;
const NOISES: [&str; 6] =
    ["drift", "bursts", "two modes", "heavy tails", "process offset", "order effect"];

/// Multiplies a sample's true time. Each noise has a median of 1 unless said otherwise.
struct Clock {
    noise: &'static str,
    random: ChaCha8Rng,
    ticks: f64,
    burst_left: u32,
}

impl Clock {
    fn new(noise: &'static str, seed: u64) -> Self {
        Self { noise, random: random(seed), ticks: 0.0, burst_left: 0 }
    }

    fn normal(&mut self, spread: f64) -> f64 {
        (spread * self.random.sample::<f64, _>(StandardNormal)).exp()
    }

    fn process(&mut self) -> f64 {
        match self.noise {
            "process offset" => self.normal(0.064),
            "two modes" if self.random.random_bool(0.2) => 1.3,
            _ => 1.0,
        }
    }

    fn sample(&mut self, goes_first: bool) -> f64 {
        self.ticks += 1.0;
        self.burst_left =
            if self.random.random_bool(0.02) { 10 } else { self.burst_left.saturating_sub(1) };
        self.normal(0.02)
            * match self.noise {
                "drift" => 1.0 + 0.2 * (self.ticks / 60.0).sin(),
                "bursts" if self.burst_left > 0 => 2.0,
                "heavy tails" => self
                    .random
                    .sample::<f64, _>(Cauchy::new(0.0, 0.03).unwrap())
                    .clamp(-5.0, 5.0)
                    .exp(),
                "order effect" if goes_first => 1.05,
                _ => 1.0,
            }
    }

    /// Rounds as the engine takes them: points in a random order, and variants in turns.
    fn measure(
        &mut self,
        file: &str,
        runs: Option<usize>,
        truth: impl Fn(&Cell) -> f64,
    ) -> LaneResult {
        let mut result = lane(file);
        result.record.timing = Some(Timing { sequential: runs.is_none(), ..FIXED });
        for round in 0..runs.unwrap_or(120) {
            if runs.is_none() && round >= 6 {
                summarise(&mut result);
                if stopping::within(&result.record, &result.rules, GOAL).is_empty() {
                    break;
                }
            }
            let mut points = grid::points(&result.record.cells);
            rand::seq::SliceRandom::shuffle(&mut points[..], &mut self.random);
            for mut point in points {
                rand::seq::SliceRandom::shuffle(&mut point[..], &mut self.random);
                let mut runs: Vec<_> =
                    point.iter().map(|&cell| (cell, self.process(), Vec::new())).collect();
                for _block in 0..2 {
                    for (position, (cell, offset, samples)) in runs.iter_mut().enumerate() {
                        samples.extend([(); 2].map(|()| {
                            truth(&result.record.cells[*cell])
                                * *offset
                                * self.sample(position == 0)
                        }));
                    }
                    runs.reverse();
                }
                runs.into_iter().for_each(|(cell, _, samples)| {
                    add_round(&mut result.record.cells[cell], round, samples)
                });
            }
        }
        judge(&mut result, false);
        result
    }
}

const PAIR: &str = "[variants.a]\n[variants.b]";

fn pair(noise: &'static str, seed: u64, runs: Option<usize>, ratio: f64) -> LaneResult {
    Clock::new(noise, seed).measure(
        PAIR,
        runs,
        |cell| if cell.variant == "b" { 1e6 * ratio } else { 1e6 },
    )
}

fn share(holds: impl Fn(u64) -> bool) -> f64 {
    (0..TRIALS).filter(|seed| holds(*seed)).count() as f64 / TRIALS as f64
}

fn covers(interval: Option<[f64; 2]>, truth: f64) -> bool {
    interval.is_some_and(|[low, high]| low <= truth && truth <= high)
}

#[test]
fn identical_subjects_are_not_called_different() {
    for noise in NOISES {
        let is_alarm = |seed| {
            matches!(
                pair(noise, seed, None, 1.0).verdicts.comparisons[0].ratio.verdict,
                Verdict::Faster | Verdict::Slower
            )
        };
        assert!(share(is_alarm) <= 0.01, "{noise}: {}", share(is_alarm));
    }
}

#[test]
fn a_slowdown_of_five_percent_is_found() {
    // With 9% between processes, 120 rounds find it less often; the budget in time allows more.
    for (noise, least) in [
        ("drift", 0.99),
        ("bursts", 0.99),
        ("two modes", 0.99),
        ("heavy tails", 0.95),
        ("order effect", 0.99),
    ] {
        let found = share(|seed| {
            pair(noise, seed, None, 1.05).verdicts.comparisons[0].ratio.verdict == Verdict::Slower
        });
        assert!(found >= least, "{noise}: {found}");
    }
}

#[test]
fn intervals_for_ratios_and_p50_cover_the_truth() {
    for (noise, runs) in
        NOISES.into_iter().flat_map(|noise| [None, Some(5), Some(12)].map(|runs| (noise, runs)))
    {
        let results: Vec<LaneResult> =
            (0..TRIALS).map(|seed| pair(noise, seed, runs, 1.05)).collect();
        let ratios =
            share(|seed| covers(results[seed as usize].verdicts.comparisons[0].ratio.ci, 1.05));
        assert!(ratios >= 0.93, "ratios under {noise}, {runs:?}: {ratios}");
        let p50s = share(|seed| {
            let cell = &results[seed as usize].record.cells[0];
            covers(cell.time_ns.as_ref().unwrap().p50_ci, true_p50(noise, cell.runs.len()))
        });
        assert!(p50s >= 0.93, "p50 under {noise}, {runs:?}: {p50s}");
    }
}

/// The median of many repeats. Under drift it depends on how long the measurement lasted.
fn true_p50(noise: &'static str, runs: usize) -> f64 {
    thread_local!(static KNOWN: std::cell::RefCell<std::collections::HashMap<(&'static str, usize), f64>> = Default::default());
    let runs = if noise == "drift" { runs } else { 20 };
    let repeats = || {
        (0..200).flat_map(|seed| {
            pair(noise, 9000 + seed, Some(runs), 1.0).record.cells[0].samples().collect::<Vec<_>>()
        })
    };
    KNOWN.with_borrow_mut(|known| {
        *known
            .entry((noise, runs))
            .or_insert_with(|| quantile::median(&repeats().collect::<Vec<_>>()))
    })
}

#[test]
fn intervals_for_slopes_cover_the_truth() {
    let file = "axes.n = [10, 100, 1000]\n[variants.a]\n[gates.g]\nmetric = 'time'\nslope_over = 'n'\nmax = 0.15";
    for (noise, runs) in
        NOISES.into_iter().flat_map(|noise| [None, Some(5)].map(|runs| (noise, runs)))
    {
        let covered = share(|seed| {
            covers(
                Clock::new(noise, seed)
                    .measure(file, runs, |it| 1e6 * size(it).powf(0.1))
                    .verdicts
                    .slopes[0]
                    .ci,
                0.1,
            )
        });
        assert!(covered >= 0.93, "{noise}, {runs:?}: {covered}");
    }
}

#[test]
fn fifty_identical_pairs_share_a_gates_error_and_each_says_what_it_left_open() {
    let copies: Vec<_> = (0..50).map(|it| format!("c{it}")).collect();
    let file =
        format!("axes.copy = {copies:?}\n{PAIR}\n[gates.g]\nmetric = 'time.ratio'\nmax = 1.02");
    let verdicts: Vec<Verdicts> = (0..40)
        .map(|seed| Clock::new("process offset", seed).measure(&file, Some(8), |_| 1e6).verdicts)
        .collect();
    assert!(verdicts.iter().filter(|it| it.status == Status::Fail).count() <= 1);
    let ratios = || verdicts.iter().flat_map(|it| &it.comparisons).map(|it| &it.ratio);
    let alarms = ratios().filter(|it| matches!(it.verdict, Verdict::Faster | Verdict::Slower));
    assert!(alarms.count() <= ratios().count() / 100);
    assert!(ratios().all(|it| it.open.is_some() == (it.verdict == Verdict::Inconclusive)));
}
