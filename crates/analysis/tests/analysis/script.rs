//! Results made from a script instead of a clock.

use evidence_model::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub const FIXED: Timing = Timing { sequential: false, margin: 0.02 };

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A lane whose cells have all been counted, with one answer and no counters.
pub fn lane(file: &str) -> LaneResult {
    selected(file, Selection::default())
}

pub fn selected(file: &str, selection: Selection) -> LaneResult {
    let rules = evidence_project::lane_file::rules(&toml::from_str(file).unwrap());
    let mut cells = grid::cells(&rules, &selection);
    for cell in &mut cells {
        (cell.status, cell.answer.hash) = (CellStatus::Ok, Some("0".repeat(64)));
    }
    LaneResult {
        record: Record { cells, selection, ..Default::default() },
        rules,
        ..Default::default()
    }
}

pub fn size(cell: &Cell) -> f64 {
    cell.params.get("n").map_or(1.0, |n| n.as_f64().unwrap())
}

pub fn counted(mut result: LaneResult, per_input: impl Fn(&Cell) -> Vec<u64>) -> LaneResult {
    for cell in &mut result.record.cells {
        let per_input = per_input(cell);
        cell.counters.insert("ops".into(), *per_input.iter().max().unwrap());
        cell.counter_details
            .insert("ops".into(), CounterDetail { per_input, ..Default::default() });
    }
    result
}

pub fn add_round(cell: &mut Cell, round: usize, samples_ns: Vec<f64>) {
    cell.runs.push(Run {
        round,
        inputs: vec![0; samples_ns.len()],
        samples_ns,
        ..Default::default()
    });
}

pub fn timed(
    mut result: LaneResult,
    rounds: usize,
    mut samples: impl FnMut(&Cell, usize) -> Vec<f64>,
) -> LaneResult {
    result.record.timing = Some(FIXED);
    for round in 0..rounds {
        for cell in &mut result.record.cells {
            let samples = samples(cell, round);
            add_round(cell, round, samples);
        }
    }
    result
}

pub fn summarise(result: &mut LaneResult) {
    evidence_analysis::summary::summarise_cells(&mut result.record.cells, result.record.timing);
}

/// Completes the record as the engine would, and fills in the verdicts.
pub fn judge(result: &mut LaneResult, strict: bool) {
    summarise(result);
    let policy = evidence_analysis::Policy { strict, ..Default::default() };
    result.verdicts = evidence_analysis::judge(&result.record, &result.rules, None, policy);
}

/// The judged result's gate `g`: its status, and its first finding.
pub fn verdict(mut result: LaneResult) -> (GateStatus, String) {
    judge(&mut result, false);
    let gate = result.verdicts.gates.iter().find(|gate| gate.name == "g").unwrap();
    (gate.status, gate.findings.first().map(|it| it.headline().to_string()).unwrap_or_default())
}
