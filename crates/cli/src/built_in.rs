//! The lanes that are compiled in. Each is a worker like any other, started as
//! `{evidence} worker NAME`.

use std::process::ExitCode;

use evidence_harness::serve as worker;
use evidence_long_context::lane as recall;
use evidence_project::BuiltIn;
use evidence_relation_hydration::lane as hydration;
use evidence_session_startup::lane as startup;

pub const SUBCOMMAND: &str = "worker";

/// Each lane's name, lane file and worker.
type Entry = (&'static str, &'static str, fn() -> ExitCode);

const LANES: &[Entry] = &[
    ("long_context_cost", recall::LANE_FILE, || worker(recall::RecallCost)),
    ("long_context_fill", recall::FILL_LANE_FILE, || worker(recall::FillCost)),
    ("relation_hydration", hydration::LANE_FILE, || worker(hydration::RelationHydration)),
    ("session_startup", startup::LANE_FILE, || worker(startup::SessionStartup)),
];

pub fn lane_files() -> BuiltIn {
    LANES.iter().map(|(name, file, _)| (*name, *file)).collect()
}

pub fn serve(name: &str) -> ExitCode {
    if [SUBCOMMAND, name] == startup::ZLIB_TOOL {
        return startup::zlib_tool();
    }
    let Some((_, _, worker)) = LANES.iter().find(|(known, ..)| *known == name) else {
        eprintln!("there is no built-in worker `{name}`");
        return ExitCode::from(2);
    };
    worker()
}
