//! One CPU-bound loop as a command, as an `evidence` worker and as a criterion benchmark.

use std::hint::black_box;
use std::process::ExitCode;

use evidence_harness::{Answer, Case, Lane, Recorder, Result, serve};

fn spin(turns: u64) {
    black_box((0..turns).fold(1u64, |state, turn| (state ^ state >> 7).wrapping_mul(turn | 1)));
}

fn turns() -> u64 {
    std::env::var("WORK").ok().and_then(|turns| turns.parse().ok()).expect("WORK is a number")
}

struct Spin;

impl Lane for Spin {
    type Fixture = u64;
    type Input = ();
    type Output = ();

    fn setup(&self, _: &Case) -> Result<u64> {
        std::thread::sleep(std::time::Duration::from_millis(15));
        Ok(turns())
    }

    fn measure(&self, turns: &mut u64, _: &(), _: &Recorder) -> Result<()> {
        spin(*turns);
        Ok(())
    }

    fn answer(&self, _: &mut u64, _: &(), (): ()) -> Result<Answer> {
        Ok(Answer::text(""))
    }
}

fn main() -> ExitCode {
    match std::env::args().nth(1).map(|word| word.parse()) {
        Some(Ok(turns)) => spin(turns),
        Some(Err(_)) => {
            let (mut criterion, turns) =
                (criterion::Criterion::default().configure_from_args(), turns());
            criterion.bench_function("spin", |bencher| bencher.iter(|| spin(black_box(turns))));
        }
        None => return serve(Spin),
    }
    ExitCode::SUCCESS
}
