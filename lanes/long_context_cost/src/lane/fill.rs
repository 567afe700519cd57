//! The lane `long_context_fill`: what inserting rows costs, in time and in memory.

use evidence_harness::{
    Answer, Axes, Case, Gate, Gates, Lane, Recorder, Result, Table, TableKind, Tables, Typed,
};

use super::{answer_line, inputs};
use crate::{Hardware, Row, Vault};

pub const FILL_LANE_FILE: &str = include_str!("../../fill.toml");
/// How many recalls the mode `with_recalls` spreads between its inserts.
const RECALLS: usize = 4;

pub struct FillCost;

#[derive(Clone, Copy)]
enum Mode {
    Bulk,
    OneByOne,
    WithRecalls,
}

pub struct Fixture {
    build: inputs::Build,
    hardware: Hardware,
    mode: Mode,
    rows: Vec<Row>,
}

impl Lane for FillCost {
    type Fixture = Fixture;
    type Input = ();
    type Output = Box<dyn Vault>;

    fn axes(&self, axes: &mut Axes, typed: &Typed) -> Result<()> {
        inputs::check_axes(axes, typed, 4 * size_of::<Row>())
    }

    fn setup(&self, case: &Case) -> Result<Fixture> {
        let modes = [
            ("bulk", Mode::Bulk),
            ("one_by_one", Mode::OneByOne),
            ("with_recalls", Mode::WithRecalls),
        ];
        let rows = inputs::content(case)?
            .first(case.count("n")?)
            .map_err(evidence_harness::BadInput::because)?;
        Ok(Fixture {
            build: inputs::vault(case)?,
            hardware: Hardware::default(),
            mode: case.choice("mode", &modes)?,
            rows,
        })
    }

    fn measure(
        &self,
        fixture: &mut Fixture,
        _: &(),
        recorder: &Recorder,
    ) -> Result<Box<dyn Vault>> {
        let (mut vault, rows) = ((fixture.build)(fixture.hardware.clone()), &fixture.rows);
        if let Mode::Bulk = fixture.mode {
            vault.reserve(rows.len());
            vault.extend(rows)?;
        } else {
            for stretch in rows.chunks(rows.len().div_ceil(RECALLS)) {
                stretch.chunks(1).try_for_each(|row| vault.extend(row))?;
                if let Mode::WithRecalls = fixture.mode {
                    let before = vault.footprint();
                    vault.recall(&rows[0], 5)?;
                    recorder
                        .add("bytes_copied_by_recall", vault.footprint().copied - before.copied);
                }
            }
        }
        let (footprint, rows) = (vault.footprint(), rows.len() as u64);
        recorder.add("bytes_per_row", footprint.held.div_ceil(rows));
        recorder.add("bytes_copied", footprint.copied);
        Ok(vault)
    }

    fn answer(&self, fixture: &mut Fixture, _: &(), mut vault: Box<dyn Vault>) -> Result<Answer> {
        let hits = vault.recall(&fixture.rows[fixture.rows.len() - 1], 5)?.hits;
        Ok(Answer::text(format!("{} rows\n{}", vault.len(), answer_line(&hits))))
    }

    fn assertions(&self) -> Gates {
        let gates = [
            // Room doubles, so all the copying comes to less than twice what is held.
            ("inserting_is_amortised", Gate::on("bytes_copied").max("2 * 161 * n + 20000")),
            (
                "recall_rebuilds_nothing",
                Gate::on("bytes_copied_by_recall").only("mode", &["with_recalls"]).max(8192),
            ),
            (
                "bounded_is_compact",
                Gate::on("bytes_per_row").only("variant", &["bounded"]).max("1.4 * 128 + 8192 / n"),
            ),
        ];
        gates.into_iter().map(|(name, gate)| (name.into(), gate)).collect()
    }

    fn report(&self) -> Tables {
        let curve = |column| Table::new(TableKind::Curve).columns(&[column]);
        Tables::from([
            ("time".into(), curve("time.p50")),
            ("memory".into(), curve("bytes_per_row").only("mode", &["bulk"])),
        ])
    }
}
