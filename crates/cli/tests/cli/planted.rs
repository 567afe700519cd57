//! Faults planted in the built-in lanes, each of which a gate must catch and name.

use evidence_harness::{Answer, Case, Gates, Lane, Recorder, Result};
use evidence_relation_hydration::lane::{self as hydration, RelationHydration};
use evidence_relation_hydration::{Hydrated, Storage};

use evidence_session_startup::lane::{self as startup, SessionStartup};

use crate::sandbox::*;

pub fn worker_command() -> serde_json::Value {
    serde_json::json!([
        std::env::current_exe().unwrap(),
        "--ignored",
        "--exact",
        "--nocapture",
        "planted::worker"
    ])
}

/// A project whose copy of a built-in lane runs this test binary's `worker` instead.
fn plant(lane: &str, file: &str, fault: &str) -> Sandbox {
    let worker = worker_command();
    let file =
        file.replace(&format!(r#"["{{evidence}}", "worker", "{lane}"]"#), &worker.to_string());
    Sandbox::with_lane(&format!("env = {{ FAULT = '{fault}'}}\n{file}"))
}

#[test]
#[ignore = "the other tests start it as their worker"]
fn worker() {
    let exit = match std::env::var("FAULT").as_deref() {
        Ok("conformer") => evidence_harness::serve(crate::workers::RustConformer),
        Ok("stat") => evidence_harness::serve(NosyStartup),
        Ok(fault) => evidence_harness::serve(FaultyHydration(fault.into())),
        Err(_) => return,
    };
    assert_eq!(exit, std::process::ExitCode::SUCCESS);
}

struct FaultyHydration(String);

impl Lane for FaultyHydration {
    type Fixture = (hydration::Fixture, bool);
    type Input = ();
    type Output = Vec<Hydrated>;

    fn setup(&self, case: &Case) -> Result<Self::Fixture> {
        let fixture = RelationHydration.setup(case)?;
        if self.0 == "index" {
            fixture.store.connection().execute_batch("DROP INDEX relations_by_target")?;
        }
        Ok((fixture, case.variant == "batch"))
    }

    fn measure(
        &self,
        (fixture, is_batch): &mut Self::Fixture,
        _: &(),
        recorder: &Recorder,
    ) -> Result<Vec<Hydrated>> {
        let mut page = RelationHydration.measure(fixture, &(), recorder)?;
        for row in page.iter_mut().filter(|_| *is_batch) {
            match self.0.as_str() {
                "query" => drop(fixture.store.memory(row.memory.id)?),
                "order" => row.relations.sort_by_key(|it| (-it.created_at, it.id.clone())),
                _ => {}
            }
        }
        Ok(page)
    }

    fn answer(
        &self,
        (fixture, _): &mut Self::Fixture,
        _: &(),
        page: Vec<Hydrated>,
    ) -> Result<Answer> {
        RelationHydration.answer(fixture, &(), page)
    }

    fn assertions(&self) -> Gates {
        RelationHydration.assertions()
    }
}

fn check_hydration(fault: &str) -> Outcome {
    plant("relation_hydration", hydration::LANE_FILE, fault)
        .run("check --set store=dense --set page=5,10,20")
}

#[test]
fn hydration_with_no_fault_passes() {
    check_hydration("none").exits(0);
}

#[test]
fn a_per_row_query_fails_and_is_named() {
    check_hydration("query")
        .exits(1)
        .says("page=20: sql.statements is 23, but must be exactly 3 20 × SELECT * FROM memories WHERE key = ?")
        .says("fail batch_is_constant");
}

#[test]
fn a_dropped_index_fails_and_the_scanning_statement_is_named() {
    check_hydration("index")
        .exits(1)
        .says("fail no_full_scan")
        .says("ON target = value")
        .says("pass same_answer");
}

#[test]
fn a_changed_order_fails_with_the_first_difference() {
    check_hydration("order")
        .exits(1)
        .says("batch store=dense memories=200 page=5: the answer differs")
        .says("the same items in another order");
}

/// Looks at one session file behind the port's back.
struct NosyStartup;

impl Lane for NosyStartup {
    type Fixture = startup::Fixture;
    type Input = ();
    type Output = ();

    fn setup(&self, case: &Case) -> Result<Self::Fixture> {
        SessionStartup.setup(case)
    }

    fn measure(&self, fixture: &mut Self::Fixture, _: &(), recorder: &Recorder) -> Result<()> {
        std::fs::metadata(fixture.first_session())?;
        SessionStartup.measure(fixture, &(), recorder)
    }

    fn answer(&self, fixture: &mut Self::Fixture, _: &(), (): ()) -> Result<Answer> {
        SessionStartup.answer(fixture, &(), ())
    }

    fn assertions(&self) -> Gates {
        SessionStartup.assertions()
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_stat_behind_the_ports_back_fails_and_the_file_is_named() {
    let outcome = plant("session_startup", startup::LANE_FILE, "stat")
        .run("check --variant inventory_only --set sessions=5");
    outcome
        .exits(1)
        .says("pass no_session_touched")
        .says("fail no_history_observed")
        .says("{scratch}/sessions/2026-01-02T03-04-05-678Z_000");
}
