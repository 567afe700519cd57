//! Planted faults in the subjects of benches/instructions, and the functions that get the blame.

use crate::needs::available;
use crate::revisions::{self, commit, git};
use crate::sandbox::*;

const GATE: &str = "--gate 'slope of cpu.instructions over n <= 1.3'";

struct Words {
    sandbox: Sandbox,
    source: &'static str,
}

impl Words {
    fn new(source: &'static str, tool: &str, lane: &str) -> Option<Self> {
        let sandbox =
            Sandbox::with_lane(&format!("folder = '../..'\naxes.n = [200, 600, 2000]\n{lane}"));
        let copy = |folder: &str, name: &str| {
            sandbox.write(name, std::fs::read(repository().join(folder).join(name)).unwrap());
        };
        copy("benches/instructions/subjects", source);
        ["evidence_lane.py", "evidence_lane.mjs"]
            .iter()
            .for_each(|it| copy("crates/cli/helpers", it));
        sandbox.write(".gitignore", "words\n__pycache__\n");
        ["valgrind", "git", tool].into_iter().all(available).then(|| {
            git(&sandbox, "init --quiet");
            commit(&sandbox);
            Self { sandbox, source }
        })
    }

    fn native(source: &'static str, build: &str) -> Option<Self> {
        let lane = format!("build = '{build}'\nvariants.a.command = './words {{n}}'");
        Self::new(source, build.split(' ').next().unwrap(), &lane)
    }

    fn plant(&self, constant: &str, value: u32) {
        let name = if self.source.ends_with(".rs") {
            format!("{constant}: usize")
        } else {
            constant.into()
        };
        self.sandbox.edit(self.source, &format!("{name} = 0"), &format!("{name} = {value}"));
    }

    fn compare(&self, options: &str) -> Outcome {
        Outcome::of(&mut revisions::command(&self.sandbox, &format!("HEAD --set n=2000 {options}")))
    }

    fn passes_until_it_is_quadratic(&self) -> Outcome {
        self.sandbox.run(&format!("check {GATE}")).exits(0);
        self.plant("RESCAN", 1);
        let failed = self.sandbox.run(&format!("check {GATE}")).exits(1);
        assert_blames_first(&failed, &format!("drop_repeats ({}:", self.source));
        failed
    }
}

#[track_caller]
fn assert_blames_first(outcome: &Outcome, function: &str) {
    let first =
        outcome.stdout.split_once("the functions that gr").and_then(|it| it.1.lines().nth(1));
    assert!(first.is_some_and(|line| line.contains(function)), "{}", outcome.stdout);
}

#[test]
fn in_c_the_inlined_caller_of_strcmp_is_named() {
    let Some(words) = Words::native("words.c", "cc -O2 -g -o words words.c") else { return };
    words.passes_until_it_is_quadratic().says("mostly in strcmp");
    words.sandbox.run(&format!("run --runs 1 {GATE}")).exits(1);
    words
        .sandbox
        .run("report results/demo/latest.json --format html")
        .says("drop_repeats (words.c:");
}

#[test]
fn in_rust_the_caller_of_the_standard_library_is_named() {
    Words::native("words.rs", "rustc -O -g words.rs").map(|it| it.passes_until_it_is_quadratic());
}

#[test]
fn in_go_the_function_is_named() {
    Words::native("words.go", "go build words.go").map(|it| it.passes_until_it_is_quadratic());
}

#[test]
fn in_node_the_function_is_named() {
    let words = Words::new("words.mjs", "node", "variants.a.worker = 'node words.mjs'");
    words.map(|it| it.passes_until_it_is_quadratic());
}

#[test]
fn a_stripped_program_is_counted_and_told_to_keep_its_symbols() {
    let Some(words) = Words::native("words.c", "cc -O2 -s -o words words.c") else { return };
    words.plant("RESCAN", 1);
    words
        .sandbox
        .run(&format!("check {GATE}"))
        .exits(1)
        .says("`words` is stripped")
        .says("with -g");
}

#[test]
fn a_comment_passes_and_a_few_percent_fail_in_every_format() {
    let Some(words) = Words::native("words.c", "cc -O2 -g -o words words.c") else { return };
    words.sandbox.edit("words.c", "// Makes", "// A new line.\n// Makes");
    words.compare("--counts --instructions").exits(0).says("PASS: 1 unchanged");
    words.plant("PADDING", 8000);
    for format in ["text", "markdown", "html"] {
        let failed = words.compare(&format!("--counts --instructions --format {format}")).exits(1);
        assert_blames_first(&failed, "normalise (words.c:");
    }
}

#[test]
fn a_slower_time_is_explained_by_instructions_or_by_their_absence() {
    let Some(words) = Words::native("words.c", "cc -O2 -g -o words words.c") else { return };
    let original = words.sandbox.read("words.c");
    words.plant("PADDING", 20_000_000);
    assert_blames_first(&words.compare("").exits(1), "normalise (words.c:");
    let waiting = original.replace("    generate(words", "    usleep(50000);\n    generate(words");
    words.sandbox.write("words.c", format!("#include <unistd.h>\n{waiting}"));
    words.compare("").exits(1).says("its instructions did not grow");
}

#[test]
fn a_python_function_that_now_waits_is_named() {
    let Some(words) = Words::new("words.py", "python3", "variants.a.worker = 'python3 words.py'")
    else {
        return;
    };
    words.sandbox.edit(
        "words.py",
        "    total = 0\n",
        "    total = __import__('time').sleep(0.03) or 0\n",
    );
    assert_blames_first(&words.compare("").exits(1), "checksum (words.py:");
}
