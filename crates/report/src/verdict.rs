//! A result's verdict and origin in words.

use evidence_model::words::{count, name_of, plural, some_of};
use evidence_model::{Audience, Cell, CellStatus, GateResult, GateStatus, LaneResult, Status};
use indexmap::IndexMap;
use itertools::{Itertools, MinMaxResult};

use crate::repeats::worth_giving;

const MOST_REPEATED_FINDINGS: usize = 3;

/// `PASS`, `INCONCLUSIVE`, `FAIL`, `ERROR` or `INTERRUPTED`.
pub fn word(status: Status, is_inconclusive: bool) -> String {
    match status {
        Status::Pass if is_inconclusive => "INCONCLUSIVE".into(),
        _ => name_of(&status).to_uppercase(),
    }
}

pub fn word_for(result: &LaneResult) -> String {
    word(result.verdicts.status, result.verdicts.is_inconclusive)
}

/// What became of a gate, as in `1 gate failed`.
pub(crate) fn outcome(status: GateStatus) -> &'static str {
    match status {
        GateStatus::Pass => "passed",
        GateStatus::Fail => "failed",
        GateStatus::Error => "in error",
        GateStatus::Inconclusive => "inconclusive",
        GateStatus::Skipped => "skipped",
    }
}

/// Such as `3 gates passed, 1 failed, 1 skipped`.
pub fn tally<'a>(results: impl IntoIterator<Item = &'a LaneResult> + Clone) -> String {
    let statuses = results
        .clone()
        .into_iter()
        .flat_map(|it| &it.verdicts.gates)
        .map(|gate| gate.status)
        .collect_vec();
    let with = |status| statuses.iter().filter(|it| **it == status).count();
    let mut parts = vec![match statuses.len() {
        0 => "no gates".into(),
        _ => format!("{} passed", plural(with(GateStatus::Pass), "gate")),
    }];
    let others =
        [GateStatus::Fail, GateStatus::Error, GateStatus::Inconclusive, GateStatus::Skipped];
    let present = others.into_iter().filter(|status| with(*status) > 0);
    parts.extend(
        present.map(|status| format!("{} {}", count(with(status) as u64), outcome(status))),
    );
    if let missing @ 1.. =
        results.into_iter().flat_map(|it| &it.record.cells).filter(|it| !it.is_ok()).count()
    {
        parts.push(format!("{} not measured", plural(missing, "cell")));
    }
    parts.join(", ")
}

/// How many runs each cell had.
pub fn effort(result: &LaneResult) -> String {
    match result.record.cells.iter().map(|cell| cell.runs.len()).filter(|runs| *runs > 0).minmax() {
        MinMaxResult::NoElements => "not timed".into(),
        MinMaxResult::MinMax(fewest, most) if fewest < most => format!("{fewest} to {most} runs"),
        MinMaxResult::MinMax(runs, _) | MinMaxResult::OneElement(runs) => plural(runs, "run"),
    }
}

/// One line: host, date, commit, runs and the gates' verdict.
pub fn caption(result: &LaneResult) -> String {
    let origin = &result.record.provenance;
    let commit =
        origin.commit.as_ref().map_or("no commit".into(), |it| format!("commit {}", it.describe()));
    let day = origin.date.split('T').next().unwrap_or_default();
    let verdict = format!("{}: {}", word_for(result), tally([result]));
    [origin.host.describe(), day.into(), commit, effort(result), verdict].join(" · ")
}

/// Each distinct error, with the cells that it befell.
pub fn errors(result: &LaneResult, audience: Audience) -> Vec<(String, &str)> {
    let mut befallen: IndexMap<&str, Vec<&Cell>> = IndexMap::new();
    for cell in result.record.cells.iter().filter(|cell| cell.status != CellStatus::Ok) {
        if let Some(error) = &cell.error {
            befallen.entry(error.to(audience)).or_default().push(cell);
        }
    }
    let cells = befallen
        .into_iter()
        .map(|(error, cells)| (some_of(cells.iter().map(|it| it.name()), 3), error));
    result
        .verdicts
        .error
        .iter()
        .map(|error| (result.record.lane.clone(), error.as_str()))
        .chain(cells)
        .collect()
}

/// A gate's findings as lines, with what lies behind each indented below it. Findings with the same
/// cause as another follow without it, and after a few of those only their cells are named.
pub fn finding_lines(gate: &GateResult, audience: Audience) -> Vec<String> {
    let is_given = worth_giving(gate.findings.iter().map(|finding| &finding.behind));
    let (told, alike): (Vec<_>, Vec<_>) = gate.findings.iter().zip(is_given).partition(|it| it.1);
    let lines = told.into_iter().flat_map(|(finding, _)| {
        [finding.headline().to(audience).to_string()]
            .into_iter()
            .chain(finding.behind.iter().map(|line| format!("  {line}")))
    });
    let (brief, named) = alike.split_at(alike.len().min(MOST_REPEATED_FINDINGS));
    let brief = brief.iter().map(|(it, _)| it.headline().to(audience).to_string());
    let named = some_of(named.iter().map(|(it, _)| &it.cell).unique(), 4);
    lines
        .chain(brief)
        .chain((!named.is_empty()).then(|| format!("and likewise in {named}")))
        .collect()
}

/// A cell's counters as indented lines, each with its `most` most frequent labels.
pub fn profile(cell: &Cell, most: usize) -> String {
    let counted = cell.counter_details.iter().flat_map(|(name, detail)| {
        let caveat =
            detail.caveat.as_ref().map(|caveat| format!(" ({caveat})")).unwrap_or_default();
        let total =
            format!("  {name}: {}{caveat}\n", count(cell.counters.get(name).copied().unwrap_or(0)));
        [total]
            .into_iter()
            .chain(detail.labels.lines(most).into_iter().map(|line| format!("    {line}\n")))
    });
    counted
        .chain(
            cell.absent_counters.iter().map(|(name, why)| format!("  {name} is absent: {why}\n")),
        )
        .collect()
}
