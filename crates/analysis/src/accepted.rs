//! A lane's accepted counts and answers, and the gate that holds it to them.

use std::collections::BTreeMap;

use evidence_harness::Params;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::changes::{Counter, counter_changes, tracked};
use crate::gates::{ACCEPTED_COUNTS, conclude, unmeasured, unstable_answer, unusable_counter};
use crate::{
    Cell, DEFAULT_SEED, Finding, GateResult, GateStatus, LaneResult, Selection, grid, words,
};

const ADVICE: &str = "if that is right, run `evidence check --accept`";

/// results/LANE/counts.json. It has no date or host, so it changes only when a count does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    #[schemars(extend("const" = Accepted::SCHEMA))]
    pub schema: String,
    pub lane: String,
    pub seed: u64,
    pub cells: Vec<AcceptedCell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AcceptedCell {
    pub variant: String,
    pub params: Params,
    /// It was accepted at values that the lane file does not list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub extra: bool,
    /// Absent where the answer is unstable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    pub counters: BTreeMap<String, Counter>,
}

impl Accepted {
    pub const SCHEMA: &'static str = "evidence.counts/1";

    /// The result's cells, with those of `earlier` that only the selection left out.
    pub fn of(result: &LaneResult, earlier: Option<Self>) -> Self {
        let declared = grid::cells(&result.rules, &Selection::default());
        let (declared, measured) = (grid::index(&declared), grid::index(&result.cells));
        let is_whole = result.selection.variants.is_empty() && result.selection.axes.is_empty();
        let earlier = earlier.filter(|it| it.seed == result.provenance.seed);
        let kept = earlier.into_iter().flat_map(|it| it.cells).filter(|cell| {
            let key = grid::key(&cell.variant, &cell.params);
            !measured.contains_key(&key)
                && (!is_whole || declared.contains_key(&key) || cell.fits(result))
        });
        let fresh = result.cells.iter().map(|cell| AcceptedCell {
            variant: cell.variant.clone(),
            params: cell.params.clone().sorted_by(|a, _, b, _| a.cmp(b)).collect(),
            extra: !declared.contains_key(&grid::key(&cell.variant, &cell.params)),
            answer: cell.answer.clone().filter(|_| cell.answer_detail.unstable.is_none()),
            counters: tracked(cell, &result.rules),
        });
        let mut cells: Vec<AcceptedCell> = kept.chain(fresh).collect();
        cells.sort_by_cached_key(|cell| {
            // The bits of a positive number are in the order of its value.
            let rank = |value: &evidence_harness::Value| {
                (value.as_f64().map(f64::to_bits), value.to_string())
            };
            (cell.variant.clone(), cell.params.values().map(rank).collect::<Vec<_>>())
        });
        Self {
            schema: Self::SCHEMA.into(),
            lane: result.lane.clone(),
            seed: result.provenance.seed,
            cells,
        }
    }

    pub fn judge(&self, result: &LaneResult) -> GateResult {
        let other = format!("the counts were accepted with --seed {}", self.seed);
        let findings = match result.provenance.seed {
            seed if seed == self.seed => self.findings(result),
            // Nobody chose this seed, so skipping would turn the gate off unasked.
            DEFAULT_SEED => {
                let message = format!("{other}; pass that too, or accept them without it");
                vec![Finding::new(GateStatus::Error, "", message)]
            }
            _ => vec![Finding::skipped(&other)],
        };
        conclude(ACCEPTED_COUNTS, "counts and answers are as accepted".into(), findings)
    }

    /// The gate of a lane that has accepted counts but no longer exists.
    pub fn orphaned(lane: &str) -> GateResult {
        let message = format!(
            "the lane `{lane}` has accepted counts but no longer exists; move or remove results/{lane}/counts.json"
        );
        let findings = vec![Finding::new(GateStatus::Fail, "", message)];
        conclude(ACCEPTED_COUNTS, "the lane exists".into(), findings)
    }

    fn findings(&self, result: &LaneResult) -> Vec<Finding> {
        let mut accepted: IndexMap<_, _> =
            self.cells.iter().map(|it| (grid::key(&it.variant, &it.params), it)).collect();
        let declared = grid::cells(&result.rules, &Selection::default());
        let declared = grid::index(&declared);
        let mut findings = vec![Finding::skipped("the selection has no accepted cell")];
        for cell in &result.cells {
            let key = grid::key(&cell.variant, &cell.params);
            match accepted.swap_remove(&key) {
                Some(accepted) => findings.extend(accepted.findings(cell, result)),
                None if declared.contains_key(&key)
                    && result.rules.check.matches(&cell.variant, &cell.params) =>
                {
                    findings.push(fail(cell.name(), "this cell is new"));
                }
                None => {}
            }
        }
        let gone = accepted
            .iter()
            .filter(|(key, cell)| !declared.contains_key(*key) && !cell.fits(result));
        findings.extend(gone.map(|(_, cell)| {
            fail(
                words::cell_name(&cell.variant, &cell.params),
                "it has accepted counts, but the lane no longer has it",
            )
        }));
        findings
    }
}

fn fail(cell: String, what: &str) -> Finding {
    Finding::new(GateStatus::Fail, cell, format!("{what}; {ADVICE}"))
}

impl AcceptedCell {
    /// Whether it is an extra cell that `--set` can still select.
    fn fits(&self, result: &LaneResult) -> bool {
        let rules = &result.rules;
        let same_axes = rules.axes.len() == self.params.len()
            && rules.axes.keys().all(|it| self.params.contains_key(it));
        self.extra && same_axes && rules.variants.contains_key(&self.variant)
    }

    fn findings(&self, cell: &Cell, result: &LaneResult) -> Vec<Finding> {
        if let Some(finding) = unmeasured(cell) {
            return vec![finding];
        }
        let mut findings = vec![Finding::pass()];
        if self.answer.is_some() {
            let changed =
                || (self.answer != cell.answer).then(|| fail(cell.name(), "the answer changed"));
            findings.extend(unstable_answer(cell).or_else(changed));
        }
        for change in counter_changes(&self.counters, &tracked(cell, &result.rules)) {
            let is_unseen = cell.absent_counters.contains_key(&change.counter)
                || cell.counters.contains_key(&change.counter);
            let moved = || Finding {
                behind: change.labels.clone(),
                ..fail(cell.name(), &change.describe())
            };
            findings.push(
                unusable_counter(cell, &change.counter).filter(|_| is_unseen).unwrap_or_else(moved),
            );
        }
        findings
    }
}
