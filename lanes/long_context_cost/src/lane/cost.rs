//! The lane `long_context_cost`: what one recall costs as the vault grows.

use evidence_harness::{
    Answer, Axes, Case, Gate, Gates, Lane, Recorder, Result, Table, TableKind, Tables, Typed,
};

use super::{answer_line, inputs, reference};
use crate::{HOT_ROWS, Recalled, Row, Vault};

pub const LANE_FILE: &str = include_str!("../../lane.toml");

pub struct RecallCost;

pub struct Fixture {
    vault: Box<dyn Vault>,
    queries: Vec<Row>,
    k: usize,
    batch: usize,
    /// Empty while timing, when answers are held to those of the counting pass.
    expected: Vec<String>,
}

impl Lane for RecallCost {
    type Fixture = Fixture;
    type Input = usize;
    type Output = Vec<Recalled>;

    fn axes(&self, axes: &mut Axes, typed: &Typed) -> Result<()> {
        inputs::check_axes(axes, typed, size_of::<Row>() * 5 / 4)
    }

    fn setup(&self, case: &Case) -> Result<Fixture> {
        let (rows, k, batch) =
            (case.count("n")?, case.count("k")?, case.count("batch").unwrap_or(1));
        let (content, mut vault) =
            (inputs::content(case)?, inputs::vault(case)?(inputs::hardware(case)?));
        let queries = inputs::queries(case, &content, batch)?;
        inputs::fill(&mut *vault, &content, rows)?;
        let expected = if case.counting {
            reference::lines(case, &content, rows, &queries, k)?
        } else {
            Vec::new()
        };
        Ok(Fixture { vault, queries, k, batch, expected })
    }

    /// The first query of each call.
    fn inputs(&self, fixture: &Fixture) -> Vec<usize> {
        (0..fixture.queries.len()).step_by(fixture.batch).collect()
    }

    fn measure(
        &self,
        fixture: &mut Fixture,
        first: &usize,
        recorder: &Recorder,
    ) -> Result<Vec<Recalled>> {
        let Fixture { vault, queries, k, batch, .. } = fixture;
        let recalled =
            vault.recall_batch(&queries[*first..queries.len().min(first + *batch)], *k)?;
        if recorder.is_counting() {
            let scored = recalled.iter().map(|it| it.rows_scored).max().unwrap_or(0);
            recorder.add("rows_scored", scored);
            recorder.add("rows_scored_per_million", scored * 1_000_000 / vault.len() as u64);
        }
        Ok(recalled)
    }

    fn answer(
        &self,
        fixture: &mut Fixture,
        first: &usize,
        recalled: Vec<Recalled>,
    ) -> Result<Answer> {
        let answer =
            Answer::text(recalled.iter().map(|it| answer_line(&it.hits)).collect::<String>());
        Ok(match fixture.expected.get(*first..first + recalled.len()) {
            Some(expected) => answer.expecting(Answer::text(expected.concat())),
            None => answer,
        })
    }

    fn assertions(&self) -> Gates {
        let scored = |variants| Gate::on("rows_scored").only("variant", variants);
        let indexes = &["norm_buckets", "layered", "bounded"];
        let once = format!("n + {HOT_ROWS}");
        let gates = [
            ("every_row_is_scored", scored(&["scalar", "scan"]).equals("n")),
            ("scan_work_is_linear", scored(&["scan"]).slope_over("n").min(0.85).max(1.15)),
            ("no_row_is_scored_twice", scored(indexes).max(once.as_str())),
            (
                "bounded_prunes",
                scored(&["bounded"])
                    .only("content", &["gaussian", "versors"])
                    .max("5000 + 1000 * k + n / 20"),
            ),
        ];
        gates.into_iter().map(|(name, gate)| (name.into(), gate)).collect()
    }

    fn report(&self) -> Tables {
        let curve = |columns: &[&str]| Table::new(TableKind::Curve).columns(columns);
        let indexes = ["norm_buckets", "layered", "bounded"];
        Tables::from([
            (
                "curve".into(),
                curve(&["time.p50", "time.p95", "speedup"])
                    .variants(&["scalar", "bounded"])
                    .extrapolate(1.0),
            ),
            ("variants".into(), curve(&["time.p50"]).variants(&[&["scan"], &indexes[..]].concat())),
            ("selectivity".into(), curve(&["rows_scored_per_million"]).variants(&indexes)),
            ("slopes".into(), Table::new(TableKind::Slopes).columns(&["time", "rows_scored"])),
        ])
    }
}
