//! The lane `long_context_cost`: what one recall costs as the vault grows.

use evidence_harness::{
    Answer, Axes, Case, Gate, Gates, Lane, Recorder, Result, Table, TableKind, Tables, Typed,
};

use super::{answer_line, inputs, reference};
use crate::{Hit, Row, Scalar, Scan, Vault};

pub const LANE_FILE: &str = include_str!("../../lane.toml");

pub struct RecallCost;

pub struct Fixture {
    vault: Box<dyn Vault>,
    queries: Vec<Row>,
    k: usize,
    /// Empty while timing, when answers are held to those of the counting pass.
    expected: Vec<String>,
}

impl Lane for RecallCost {
    type Fixture = Fixture;
    type Input = usize;
    type Output = Vec<Hit>;

    fn axes(&self, axes: &mut Axes, typed: &Typed) -> Result<()> {
        inputs::check_axes(axes, typed, size_of::<Row>())
    }

    fn setup(&self, case: &Case) -> Result<Fixture> {
        let build: fn() -> Box<dyn Vault> = case.variant_among(&[
            ("scalar", (|| Box::new(Scalar::default())) as fn() -> Box<dyn Vault>),
            ("scan", || Box::new(Scan::default())),
        ])?;
        let (rows, k) = (case.count("n")?, case.count("k")?);
        let (content, queries, mut vault) =
            (inputs::content(case)?, inputs::queries(case)?, build());
        inputs::fill(&mut *vault, &content, rows)?;
        let expected = if case.counting {
            reference::lines(case, &content, rows, &queries, k)?
        } else {
            Vec::new()
        };
        Ok(Fixture { vault, queries, k, expected })
    }

    fn inputs(&self, fixture: &Fixture) -> Vec<usize> {
        (0..fixture.queries.len()).collect()
    }

    fn measure(
        &self,
        fixture: &mut Fixture,
        query: &usize,
        recorder: &Recorder,
    ) -> Result<Vec<Hit>> {
        let recalled = fixture.vault.recall(&fixture.queries[*query], fixture.k)?;
        recorder.add("rows_scored", recalled.rows_scored);
        Ok(recalled.hits)
    }

    fn answer(&self, fixture: &mut Fixture, query: &usize, hits: Vec<Hit>) -> Result<Answer> {
        let answer = Answer::text(answer_line(&hits));
        Ok(match fixture.expected.get(*query) {
            Some(expected) => answer.expecting(Answer::text(expected)),
            None => answer,
        })
    }

    fn assertions(&self) -> Gates {
        let scored = |variants| Gate::on("rows_scored").only("variant", variants);
        Gates::from([
            ("every_row_is_scored".into(), scored(&["scalar", "scan"]).equals("n")),
            ("scan_work_is_linear".into(), scored(&["scan"]).slope_over("n").min(0.85).max(1.15)),
        ])
    }

    fn report(&self) -> Tables {
        let curve = Table::new(TableKind::Curve).columns(&["time.p50", "time.p95", "speedup"]);
        Tables::from([
            ("curve".into(), curve.variants(&["scalar", "scan"]).extrapolate(1.0)),
            ("slopes".into(), Table::new(TableKind::Slopes)),
        ])
    }
}
