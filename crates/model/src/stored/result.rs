//! results/LANE/NAME.json: a record, the rules that judged it, and the verdicts.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::format::Format;
use crate::metric::{Metric, Metrics};
use crate::record::{Cell, Provenance, Record, Timing};
use crate::rules::{Rules, Selection};
use crate::serde_defaults::is_default;
use crate::verdict::{Comparison, GateResult, GateStatus, Slope, Status, Verdicts, Warning};

/// One lane's measurements and verdicts, with all that is needed to render them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "ResultFile<'static>")]
#[schemars(with = "ResultFile<'static>")]
pub struct LaneResult {
    pub record: Record,
    pub rules: Rules,
    pub verdicts: Verdicts,
}

impl LaneResult {
    pub fn metric<'a>(&self, name: &'a str) -> Metric<'a> {
        self.record.metrics.get(name)
    }

    /// What a schema cannot check: that no verdict reads better than what lies below it.
    pub fn check_consistency(&self) -> Result<(), String> {
        let passes = self.verdicts.status == Status::Pass;
        let is_hidden = |gate: &&GateResult| {
            gate.findings.iter().any(|finding| finding.status > gate.status)
                || (passes && gate.status >= GateStatus::Fail)
        };
        match self.verdicts.gates.iter().find(is_hidden) {
            Some(gate) => Err(format!(
                "its status hides that the gate `{}` did not pass; run the lane again",
                gate.name
            )),
            None if passes && !self.record.cells.iter().all(Cell::is_ok) => {
                Err("its status hides a cell that was not measured; run the lane again".into())
            }
            None => Ok(()),
        }
    }
}

// The file has the fields of the three parts side by side. It borrows them when it is written, and
// owns them when it is read.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct ResultFile<'a> {
    #[schemars(extend("enum" = Format::RESULT.readable()))]
    schema: String,
    lane: Cow<'a, str>,
    status: Status,
    /// Nothing failed, so the status is `pass` and the exit code 0, but a verdict is still open.
    #[serde(default, skip_serializing_if = "is_default")]
    inconclusive: bool,
    /// Why the lane as a whole could not be measured or judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    provenance: Provenance,
    selection: Cow<'a, Selection>,
    rules: Cow<'a, Rules>,
    /// How the cells were timed; absent when they were only counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timing: Option<Timing>,
    /// Processor time of the lane's programs in a `run`. The rest of the command's is evidence's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    programs_processor_ns: Option<u64>,
    /// The declaration of each counter.
    #[serde(default, skip_serializing_if = "is_default")]
    metrics: Cow<'a, Metrics>,
    cells: Cow<'a, [Cell]>,
    slopes: Cow<'a, [Slope]>,
    /// At each point, every variant against the first and against the one before it.
    comparisons: Cow<'a, [Comparison]>,
    /// The further pairs that tables show, because they pick or reorder the variants.
    #[serde(default, skip_serializing_if = "is_default")]
    table_comparisons: Cow<'a, [Comparison]>,
    gates: Cow<'a, [GateResult]>,
    warnings: Cow<'a, [Warning]>,
}

impl Serialize for LaneResult {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { record, rules, verdicts } = self;
        let file = ResultFile {
            schema: Format::RESULT.to_string(),
            lane: Cow::from(&record.lane),
            status: verdicts.status,
            inconclusive: verdicts.is_inconclusive,
            error: verdicts.error.clone(),
            provenance: record.provenance.clone(),
            selection: Cow::Borrowed(&record.selection),
            rules: Cow::Borrowed(rules),
            timing: record.timing,
            programs_processor_ns: record.programs_processor_ns,
            metrics: Cow::Borrowed(&record.metrics),
            cells: Cow::from(&record.cells),
            slopes: Cow::from(&verdicts.slopes),
            comparisons: Cow::from(&verdicts.comparisons),
            table_comparisons: Cow::from(&verdicts.table_comparisons),
            gates: Cow::from(&verdicts.gates),
            warnings: Cow::from(&verdicts.warnings),
        };
        file.serialize(to)
    }
}

impl From<ResultFile<'_>> for LaneResult {
    fn from(file: ResultFile) -> Self {
        let record = Record {
            lane: file.lane.into_owned(),
            provenance: file.provenance,
            selection: file.selection.into_owned(),
            timing: file.timing,
            programs_processor_ns: file.programs_processor_ns,
            was_interrupted: file.status == Status::Interrupted,
            metrics: file.metrics.into_owned(),
            cells: file.cells.into_owned(),
        };
        let verdicts = Verdicts {
            status: file.status,
            is_inconclusive: file.inconclusive,
            error: file.error,
            slopes: file.slopes.into_owned(),
            comparisons: file.comparisons.into_owned(),
            table_comparisons: file.table_comparisons.into_owned(),
            gates: file.gates.into_owned(),
            warnings: file.warnings.into_owned(),
        };
        Self { record, rules: file.rules.into_owned(), verdicts }
    }
}
