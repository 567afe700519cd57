//! Results made from a script instead of a clock.

use evidence_analysis::*;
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
    let rules = Rules::of(&toml::from_str(file).unwrap());
    let mut cells = grid::cells(&rules, &selection);
    for cell in &mut cells {
        (cell.status, cell.answer) = (CellStatus::Ok, Some("0".repeat(64)));
    }
    LaneResult { rules, cells, selection, ..Default::default() }
}

pub fn size(cell: &Cell) -> f64 {
    cell.params.get("n").map_or(1.0, |n| n.as_f64().unwrap())
}

pub fn counted(mut result: LaneResult, per_input: impl Fn(&Cell) -> Vec<u64>) -> LaneResult {
    for cell in &mut result.cells {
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
    result.timing = Some(FIXED);
    for round in 0..rounds {
        for cell in &mut result.cells {
            let samples = samples(cell, round);
            add_round(cell, round, samples);
        }
    }
    result
}

/// The judged result's gate `g`: its status, and its first finding.
pub fn verdict(mut result: LaneResult) -> (GateStatus, String) {
    judge(&mut result, None, false);
    let gate = result.gates.iter().find(|gate| gate.name == "g").unwrap();
    (gate.status, gate.findings.first().map(Finding::headline).unwrap_or_default())
}
