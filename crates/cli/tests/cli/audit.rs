//! `evidence compare REF` notices an old side that uses the working tree.
#![cfg(target_os = "linux")]

use crate::needs::available;
use crate::revisions::{commit, git};
use crate::sandbox::*;

/// A committed lane, after which `code.sh` and `app.py` change. `$TODAY` is the working tree.
fn changed(lane: &str) -> Sandbox {
    let sandbox = Sandbox::with_lane(&format!("{lane}\ncompare.under_test = false"));
    let write_code = |comment: &str| {
        ["code.sh", "app.py"].iter().for_each(|file| sandbox.write(file, format!("# {comment}\n")));
    };
    write_code("old");
    sandbox.write("same.sh", "");
    sandbox.write(".gitignore", "ignored\n__pycache__\nbuilt\n");
    git(&sandbox, "init --quiet");
    commit(&sandbox);
    write_code("new");
    sandbox
}

/// With one run no time can be judged, so the exit code does not depend on speed.
fn compare(sandbox: &Sandbox) -> Outcome {
    let mut command = sandbox.command("compare HEAD --runs 1");
    command.env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache"));
    Outcome::of(command.env("TODAY", &sandbox.root).env_remove("PYTHONDONTWRITEBYTECODE"))
}

fn running(script: &str) -> String {
    format!("variants.a.command = ['sh', '-c', '{script}']\n")
}

#[test]
fn a_changed_file_is_named_whichever_step_reads_it() {
    if !available("git") {
        return;
    }
    let reads = r#"['sh', '-c', '. "$TODAY/code.sh"']"#;
    let lanes = [
        format!("variants.a.command = {reads}"),
        format!("{}setup = {reads}", running("true")),
        format!("{}prepare = {reads}", running("true")),
        running("true")
            + r#"service = { ready = 'test -e {scratch}/up', command = ['sh', '-c', '. "$TODAY/code.sh"; touch {scratch}/up; sleep 600'] }"#,
        running(r#"ln -sf "$TODAY/code.sh" {scratch}/link; . {scratch}/link"#),
        running(r#". "$TODAY/{file}.sh""#) + "axes.file = ['same', 'code']",
    ];
    for lane in lanes {
        compare(&changed(&lane)).exits(3).says("the working tree's code.sh").says("`shared`");
    }
}

#[test]
fn a_build_that_copied_todays_code_is_refused_the_second_time_too() {
    if available("git") {
        let build = r#"build = ['sh', '-c', 'test -e built || cp "$TODAY/code.sh" built']"#;
        let sandbox = changed(&(running(". ./built") + build));
        compare(&sandbox).exits(3).says("code.sh");
        compare(&sandbox).exits(3).says("code.sh");
    }
}

#[test]
fn compiled_python_stands_for_its_source() {
    if !available("git") || !available("python3") {
        return;
    }
    for option in ["", "-X pycache_prefix=../cached"] {
        // With -E, Python skips the file that would turn this import to the old tree.
        let import = format!(r#"cd "$TODAY"; python3 -E {option} -c "import app""#);
        let sandbox = changed(&running(&import));
        let mut compile = sandbox.program("sh");
        compile.args(["-c", &import]).env("TODAY", &sandbox.root);
        Outcome::of(compile.env_remove("PYTHONDONTWRITEBYTECODE")).exits(0);
        compare(&sandbox).exits(3).says("the working tree's app.py,");
    }
}

#[test]
fn a_program_that_only_todays_build_makes_is_named() {
    if available("git") && available("cc") {
        let build = "build = 'cc {root}/main.c -o {root}/built'";
        let sandbox = changed(&(running(r#""$TODAY/built""#) + build));
        sandbox.write("main.c", "int main(void) { return 0; }");
        commit(&sandbox);
        sandbox.write("main.c", "int more = 1; int main(void) { return 0; }");
        compare(&sandbox).exits(3).says("the working tree's built");
    }
}

#[test]
fn unchanged_files_data_dependencies_and_shared_paths_are_fine() {
    if !available("git") {
        return;
    }
    let files = "same.sh ignored/data.csv ignored/env/lib/x.py ignored/node_modules/x.js code.sh";
    let script = format!(r#". ../../code.sh; cd "$TODAY"; cat {files} .git/HEAD"#);
    let sandbox = changed(&(running(&script) + "compare.shared = ['code.sh']"));
    for file in ["data.csv", "env/lib/x.py", "env/pyvenv.cfg", "node_modules/x.js"] {
        sandbox.write(&format!("ignored/{file}"), "");
    }
    compare(&sandbox).exits(0).omits("Could not check");
}

#[test]
fn a_daemon_that_setup_leaves_is_watched_too() {
    if !available("git") {
        return;
    }
    let lane = |file: &str| {
        running("echo > {scratch}/ask; cat {scratch}/reply")
            + &format!(
                r#"setup = ['sh', '-c', 'cd {{scratch}}; mkfifo ask reply; while read x < ask; do cat "$TODAY/{file}" > reply; done &']"#
            )
    };
    compare(&changed(&lane("same.sh"))).exits(0).omits("Could not check");
    compare(&changed(&lane("code.sh"))).exits(3).says("code.sh");
}

#[test]
fn a_lane_that_cannot_be_traced_is_compared_and_says_so_once() {
    if !available("git") {
        return;
    }
    let untraced = r#"grep -q "^TracerPid:.0" /proc/self/status"#;
    let lanes = [
        running(untraced),
        format!("{}build = ['sh', '-c', '{untraced}']", running(untraced)),
        running("true") + "variants.a.observe = false",
    ];
    for lane in lanes {
        let outcome = compare(&changed(&lane)).exits(0);
        assert_eq!(outcome.stderr.matches("Could not check").count(), 1, "{}", outcome.stderr);
    }
}
