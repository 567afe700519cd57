//! Formats for other programs.

use evidence_model::Audience;
use evidence_model::words::name_of;
use evidence_model::{Cell, GateStatus, LaneResult, Status};
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Map, Value, json};

use crate::verdict;

/// A row for each cell. An empty field is a figure that was not measured.
pub fn csv(results: &[LaneResult]) -> String {
    // A spreadsheet would run text that starts like a formula.
    let text = |text: &str| match text
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
    {
        true if text.parse::<f64>().is_err() => format!("'{text}"),
        _ => text.into(),
    };
    let cells = || {
        results.iter().flat_map(|result| result.record.cells.iter().map(move |cell| (result, cell)))
    };
    let axes = cells().flat_map(|(_, cell)| cell.params.keys()).unique().collect_vec();
    let counters = cells().flat_map(|(_, cell)| cell.counters.keys()).unique().collect_vec();
    let fixed = [
        "lane",
        "variant",
        "status",
        "runs",
        "min_ns",
        "p50_ns",
        "p95_ns",
        "max_ns",
        "mean_ns",
        "p50_low_ns",
        "p50_high_ns",
        "peak_rss_bytes",
        "answer",
    ];
    let named = axes
        .iter()
        .map(|axis| format!("axis:{axis}"))
        .chain(counters.iter().map(|name| format!("counter:{name}")));
    let mut rows = vec![fixed.map(String::from).into_iter().chain(named).collect_vec()];
    for (result, cell) in cells() {
        let mut row = vec![
            text(&result.record.lane),
            text(&cell.variant),
            name_of(&cell.status),
            cell.runs.len().to_string(),
        ];
        let times = cell.time_ns.as_ref().map_or([None; 7], |it| {
            let [low, high] = [0, 1].map(|end| it.p50_ci.map(|ci| ci[end]));
            [Some(it.min), Some(it.p50), Some(it.p95), Some(it.max), Some(it.mean), low, high]
        });
        row.extend(times.map(|ns| ns.iter().join("")));
        row.extend([cell.peak_rss_bytes.iter().join(""), cell.answer.hash.iter().join("")]);
        row.extend(axes.iter().map(|axis| text(&cell.params.get(*axis).iter().join(""))));
        row.extend(counters.iter().map(|name| cell.counters.get(*name).iter().join("")));
        rows.push(row);
    }
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    rows.iter()
        .try_for_each(|row| writer.write_record(row))
        .expect("equal rows, written to memory");
    String::from_utf8_lossy(&writer.into_inner().expect("written to memory")).into()
}

/// A suite for each lane, and a case for each gate and each error.
pub fn junit(results: &[LaneResult]) -> String {
    let mut report = Report::new("evidence");
    for result in results {
        let mut suite = TestSuite::new(&result.record.lane);
        let mut add = |name: &str, mut status: TestCaseStatus, message: &str, details: &str| {
            status.set_message(message).set_description(details);
            let mut case = TestCase::new(name, status);
            case.set_classname(&result.record.lane);
            suite.add_test_case(case);
        };
        let error = || TestCaseStatus::non_success(NonSuccessKind::Error);
        let is_strict = result.verdicts.status == Status::Fail
            && result.verdicts.gates.iter().all(|it| it.status < GateStatus::Fail);
        for gate in &result.verdicts.gates {
            let status = match gate.status {
                GateStatus::Pass => TestCaseStatus::success(),
                GateStatus::Error => error(),
                GateStatus::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
                GateStatus::Inconclusive if is_strict => {
                    TestCaseStatus::non_success(NonSuccessKind::Failure)
                }
                GateStatus::Inconclusive | GateStatus::Skipped => TestCaseStatus::skipped(),
            };
            add(
                &gate.name,
                status,
                &format!("{}: {}", name_of(&gate.status), gate.rule),
                &verdict::finding_lines(gate, Audience::File).join("\n"),
            );
        }
        for (cells, why) in verdict::errors(result, Audience::File) {
            add(&cells, error(), "not measured", why);
        }
        if result.verdicts.status == Status::Interrupted {
            add("run", error(), "interrupted", "");
        }
        report.add_test_suite(suite);
    }
    report.to_string().expect("written to memory")
}

/// The cells whose figures are fit to track over time, each under its name.
fn measured(results: &[LaneResult]) -> impl Iterator<Item = (String, &Cell, Vec<(&String, &u64)>)> {
    results.iter().flat_map(|result| {
        result.record.cells.iter().filter(|cell| cell.is_ok()).map(|cell| {
            let is_tracked = |name: &String| {
                cell.counter_details
                    .get(name)
                    .is_none_or(|it| result.rules.tracks(result.metric(name), it.source))
            };
            (
                format!("{}/{}", result.record.lane, cell.name()),
                cell,
                cell.counters.iter().filter(|it| is_tracked(it.0)).collect(),
            )
        })
    })
}

/// Version 1 of Bencher Metric Format. The axes stay in each benchmark's name and do not become
/// its `parameters`, so that a project which moves from version 0 keeps its history.
pub fn bencher(results: &[LaneResult]) -> Value {
    bencher_measures(results).map(|(name, it)| (name, json!([{ "measures": it }]))).collect()
}

/// Version 0 of Bencher Metric Format. No document is valid in both versions.
pub fn bencher_v0(results: &[LaneResult]) -> Value {
    bencher_measures(results).collect()
}

/// Each benchmark's name and measures. The built-in measure `latency` is in nanoseconds.
fn bencher_measures(results: &[LaneResult]) -> impl Iterator<Item = (String, Value)> {
    let benchmarks = measured(results).map(|(name, cell, counters)| {
        let mut measures: Map<_, _> = counters
            .into_iter()
            .map(|(name, count)| (name.clone(), json!({ "value": count })))
            .collect();
        if let Some(time) = &cell.time_ns {
            let latency = match time.p50_ci {
                Some([low, high]) => {
                    json!({ "value": time.p50, "lower_value": low, "upper_value": high })
                }
                None => json!({ "value": time.p50 }),
            };
            measures.insert("latency".into(), latency);
        }
        (name, Value::Object(measures))
    });
    benchmarks.filter(|(_, measures)| *measures != json!({}))
}

/// For github-action-benchmark's tool `customSmallerIsBetter`.
pub fn github_action(results: &[LaneResult]) -> Value {
    let entries = measured(results).flat_map(|(name, cell, counters)| {
        let time = cell.time_ns.as_ref().map(|time| {
            let extra = format!("p50 of {} samples; p95 {} ns", time.samples, time.p95);
            let mut entry = json!({ "name": name, "unit": "ns", "value": time.p50, "extra": extra });
            time.p50_ci.inspect(|[low, high]| entry["range"] = format!("± {}", (high - low) / 2.0).into());
            entry
        });
        let counts = counters.into_iter().map(move |(counter, count)| json!({ "name": format!("{name} {counter}"), "unit": "count", "value": count }));
        time.into_iter().chain(counts)
    });
    entries.collect()
}
