//! Runs any [`Lane`] under criterion.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;

use crate::{Case, Lane, Reset, Result, Value};

/// Benchmarks one cell as `VARIANT/AXIS=VALUE/...`, cycling through its inputs. As under
/// `evidence run`, only [`Lane::measure`] is timed.
pub fn bench_cell<L: Lane>(
    criterion: &mut Criterion,
    lane: &L,
    variant: &str,
    params: &[(&str, Value)],
) {
    let point: String = params.iter().map(|(axis, value)| format!("/{axis}={value}")).collect();
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let case = Case::new(variant, params, scratch.path());
    // Set up on first use, so that a cell which criterion filters out costs nothing.
    let mut fixture = None;
    criterion.bench_function(&format!("{variant}{point}"), |bencher| {
        let fixture = fixture.get_or_insert_with(|| lane.setup(&case).expect("the lane's setup"));
        bencher.iter_custom(|turns| time(lane, fixture, &case, turns).expect("the lane's region"));
    });
}

fn time<L: Lane>(lane: &L, fixture: &mut L::Fixture, case: &Case, turns: u64) -> Result<Duration> {
    let mut spent = Duration::ZERO;
    for input in lane.inputs(fixture).iter().cycle().take(turns as usize) {
        let _: Reset = lane.prepare(fixture)?;
        let start = Instant::now();
        let output = black_box(lane.measure(fixture, black_box(input), &case.recorder)?);
        spent += start.elapsed();
        drop(output);
    }
    Ok(spent)
}
