//! Why a program that runs by itself failed under Valgrind.

use std::path::Path;

use evidence_process::Fault;

use super::reports::Reports;

/// How many times longer than usual a step may take under Valgrind.
pub(crate) const SLOWDOWN: u32 = 50;

/// Words from Valgrind's log, and what they mean to the user.
const KNOWN_CAUSES: [(&str, &str); 3] = [
    (
        "Illegal opcode",
        "the program uses an instruction that Valgrind cannot run, such as AVX-512; build it without `-march=native` or `target-cpu=native`, for x86-64-v3 at most",
    ),
    (
        "debuginfo reader",
        "Valgrind cannot read the program's debug information; install a newer Valgrind, or compile with -gdwarf-4",
    ),
    (
        "Valgrind's memory management: out of memory",
        "Valgrind ran out of memory; count smaller sizes, with `where` on the gate",
    ),
];
const LOG_LINES_SHOWN: usize = 8;

/// Puts the cause and the next step first. `folder` holds Valgrind's logs.
pub(crate) fn diagnose(fault: Fault, folder: &Path) -> Fault {
    let reports = Reports::in_folder(folder);
    let logs = reports.iter().flat_map(Reports::logs).flat_map(std::fs::read);
    let logs: String = logs.map(|log| String::from_utf8_lossy(&log).into_owned()).collect();
    let known = KNOWN_CAUSES.iter().find(|(words, _)| logs.contains(words));
    match (fault, known) {
        (Fault::Failed(what) | Fault::TimedOut(what), Some((_, cause))) => {
            Fault::Failed(format!("its instructions cannot be counted: {cause}\n{what}"))
        }
        (Fault::TimedOut(what), None) => Fault::TimedOut(format!(
            "it is too slow under Valgrind, which counts its instructions and is given {SLOWDOWN} \
             times the lane's `timeout`; count smaller sizes, with `where` on the gate, or raise \
             `timeout`\n{what}"
        )),
        (fault, _) => fault.reword(|what| {
            // Lines that start with `--` are remarks, such as those on the processor's caches.
            let logged = logs.lines().filter(|line| !line.starts_with("--"));
            let lines = what.lines().chain(logged.take(LOG_LINES_SHOWN));
            format!(
                "while its instructions were counted under Valgrind, {}",
                itertools::join(lines, "\n")
            )
        }),
    }
}
