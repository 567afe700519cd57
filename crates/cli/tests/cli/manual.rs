//! The commands in the docs, run page by page. A fenced block whose first line is a comment with
//! a path under lanes/ is written to that file first.

use crate::needs::available;
use crate::sandbox::*;

fn follow(page: &std::path::Path) -> usize {
    let (sandbox, text) = (Sandbox::new(), std::fs::read_to_string(page).unwrap());
    let programs = std::path::Path::new(EVIDENCE).parent().unwrap().display();
    let mut commands = 0;
    for block in text.split("\n```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap_or_default();
        if let Some(path) = body.lines().next().and_then(|line| line.strip_prefix("# lanes/")) {
            sandbox.write(&format!("lanes/{path}"), format!("{body}\n"));
            continue;
        }
        for line in body.lines().filter(|line| language == "sh" && !line.is_empty()) {
            let mut shell = sandbox.program("sh");
            shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
            shell.env("XDG_CACHE_HOME", sandbox.root.with_file_name("cache"));
            for role in ["AUTHOR", "COMMITTER"] {
                shell
                    .env(format!("GIT_{role}_NAME"), "test")
                    .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
            }
            match line.split_once(' ') {
                // These build the project, so they are only checked to exist.
                Some(("make", target)) => shell
                    .current_dir(repository())
                    .args(["-c", &format!("make --dry-run {target}")]),
                Some(("cargo", _)) => continue,
                _ => shell.args(["-c", line]),
            };
            let outcome = Outcome::of(&mut shell);
            assert_eq!(
                outcome.code,
                Some(0),
                "{}: {line}\n{}\n{}",
                page.display(),
                outcome.stdout,
                outcome.stderr
            );
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_commands_in_the_docs_work() {
    if available("python3") && available("git") {
        let pages = std::fs::read_dir(repository().join("docs"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let pages = pages
            .filter(|path| path.extension().is_some_and(|it| it == "md"))
            .chain([repository().join("README.md")]);
        assert!(pages.map(|page| follow(&page)).sum::<usize>() > 20);
    }
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let sandbox = Sandbox::new();
    let completions = sandbox.run("completions bash").exits(0).stdout;
    for command in [
        "list",
        "run",
        "check",
        "time",
        "compare",
        "report",
        "docs",
        "validate",
        "init",
        "completions",
        "man",
    ] {
        sandbox
            .run(&format!("{command} --help"))
            .exits(0)
            .says("Example")
            .says(&format!("evidence {command}"));
        sandbox.run(&format!("man {command}")).exits(0).says(".TH");
        assert!(completions.contains(command));
    }
    sandbox.run("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
}
