//! Bad input is refused with its place, its cause and the next step.

use crate::sandbox::*;

const LANE: &str = "axes.orders = [1, 2, 3]\n[variants.joined]\ncommand = 'echo {orders}'\n";

#[test]
fn a_mistake_in_a_lane_file_gets_its_line_and_the_nearest_name() {
    for (mistake, line, advice) in [
        ("comand = 'x'", 4, "did you mean `command`"),
        ("prepare = 'echo {order}'", 4, "did you mean `orders`"),
        ("prepare = 'a | b'", 4, "shell = true"),
        ("timeout = '30'", 4, "write it like 500ms"),
        ("worker = 'x'", 2, "either a `command` or a `worker`"),
        ("where.orders = 9", 4, "would never run"),
        ("[gates.g]\nmetric = 'x'\nmax = 1\nwhere.variant = 'joind'", 7, "did you mean `joined`"),
        ("[gates.g]\nmetric = 'x'\nmax = 1\nwhere.order = 1", 7, "did you mean `orders`"),
        ("[gates.g]\nmetric = 'x'\nmax = 'ordres + 1'", 6, "did you mean `orders`"),
        ("[gates.g]\nmetric = 'time.p50'\nmax = 10", 6, "a time needs its unit"),
        ("[gates.g]\nmetric = 'time.p99'\nmax = '1s'", 5, "no figure `time.p99`"),
        ("[gates.g]\nmetric = 'x'", 4, "needs `equals`"),
        ("[gates.g]\nmetric = 'x'\nmax = nan", 6, "finite"),
        ("[tables.t]\nkind = 'leger'", 5, "did you mean `ledger`"),
        ("[unclosed", 4, "expected"),
    ] {
        let sandbox = Sandbox::with_lane(&format!("{LANE}{mistake}\n"));
        sandbox.run("run").exits(2).says(&format!("lanes/demo/lane.toml:{line}:")).says(advice);
        sandbox.run("validate lanes/demo/lane.toml").exits(1);
        assert!(!sandbox.has("results"));
    }
}

#[test]
fn a_mistake_on_the_command_line_gets_the_nearest_name() {
    let sandbox = Sandbox::with_lane(LANE);
    for (options, advice) in [
        ("--lane dmeo", "did you mean `demo`"),
        ("--lane ../lanes/demo", "there is no lane"),
        ("--variant join", "did you mean `joined`"),
        ("--set order=1", "did you mean `orders`"),
        ("--set orders=1,000", "write a thousand as"),
        ("--set orders=2,2", "twice"),
        ("--gate 'time.p50 < 1ms'", "needs ==, <= or >="),
        ("--runs 0", "not in 1"),
    ] {
        sandbox.run(&format!("run {options}")).exits(2).says(advice);
    }
}

#[test]
fn a_lane_file_from_a_newer_version_is_refused_by_version() {
    Sandbox::with_lane(&format!("version = 2\nnew_key = 1\n{LANE}"))
        .run("list")
        .exits(2)
        .says("format version 2");
}

#[test]
fn a_huge_sweep_or_size_is_refused_at_once() {
    let values = (1..=1000).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    let sandbox = Sandbox::with_lane(&format!(
        "axes.a = [{values}]\naxes.b = [{values}]\naxes.c = [{values}]\n{LANE}"
    ));
    sandbox.run("run").exits(2).says("3,000,000,000 cells, and the limit is 100,000");
    sandbox
        .run("run --lane long_context_cost --set n=1e12")
        .exits(2)
        .says("the limit is this machine's memory");
}

#[test]
fn a_lane_file_as_windows_saves_it_gives_the_same_result() {
    let lane = format!("about = '''\ntwo\nlines'''\n{LANE}");
    let cells =
        |text: String| Sandbox::with_lane(&text).run("check --json").json()["cells"].clone();
    assert_eq!(cells(format!("\u{feff}{}", lane.replace('\n', "\r\n"))), cells(lane.clone()));

    let sandbox = Sandbox::new();
    sandbox.write(
        "lanes/demo/lane.toml",
        lane.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
    );
    sandbox.run("list").exits(2).says("save it as UTF-8");
}

#[test]
fn the_root_is_the_nearest_folder_with_lanes() {
    let sandbox = Sandbox::with_lane(LANE);
    let listed =
        Outcome::of(sandbox.command("list --json").current_dir(sandbox.root.join("lanes/demo")))
            .exits(0);
    assert_eq!(listed.json()["name"], "demo");
    Sandbox::new().run("list").exits(0).says("long_context_cost");
    Sandbox::new().run("check --variant none").exits(2).says("these are the built-in lanes");
}
