//! Regions that leave work undone are refused, and those that only leave something idle are not.

use crate::needs::{available, python_module};
use crate::sandbox::*;

fn with_worker(top: &str, worker: &str, variants: &str) -> Sandbox {
    let variants = variants.split(' ').map(|it| format!("variants.{it}.worker = '{worker}'\n"));
    let lane = format!("same_answer = false\n{top}\n{}", variants.collect::<String>());
    let sandbox = Sandbox::with_lane(&lane);
    sandbox.write("lanes/demo/evidence_lane.py", include_str!("../../helpers/evidence_lane.py"));
    sandbox.write("lanes/demo/evidence_lane.mjs", include_str!("../../helpers/evidence_lane.mjs"));
    sandbox.write("lanes/demo/w.py", include_str!("unfinished_work.py"));
    sandbox.write("lanes/demo/w.mjs", include_str!("unfinished_work.mjs"));
    sandbox
}

fn each_is_refused(top: &str, worker: &str, variants: &str, cause: &str) {
    let sandbox = with_worker(top, worker, variants);
    for variant in variants.split(' ') {
        sandbox.run(&format!("check --variant {variant}")).exits(3).says(cause);
    }
}

fn all_pass(worker: &str, variants: &str) {
    with_worker("", worker, variants).run("check --accept").exits(0);
}

#[test]
fn python_results_that_are_lazy_are_refused() {
    if available("python3") {
        let (worker, cause) = ("python3 w.py", "returned a lazy value");
        each_is_refused("answer = false", worker, "bad_enumerate bad_nested bad_cursor", cause);
        each_is_refused("", worker, "bad_iterable bad_attribute", cause);
    }
}

#[test]
fn python_work_that_is_left_running_is_refused() {
    if available("python3") {
        let variants =
            "bad_task bad_slow_task bad_timer bad_thread bad_executor bad_queue bad_process";
        each_is_refused("", "python3 w.py", variants, "returned without waiting");
    }
}

#[test]
fn python_regions_that_finish_their_work_pass() {
    if available("python3") {
        all_pass("python3 w.py", "views write gather keep_alive pool queue joined process");
    }
}

#[test]
fn node_results_that_are_lazy_are_refused() {
    if available("node") {
        let (worker, cause) = ("node w.mjs", "returned a lazy value");
        each_is_refused("answer = false", worker, "bad_iterator bad_promises bad_response", cause);
        each_is_refused("", worker, "bad_iterable", cause);
    }
}

#[test]
fn node_work_that_is_left_running_is_refused() {
    if available("node") {
        let variants = "bad_for_each bad_microtask bad_timer bad_slow_timer bad_file bad_fetch";
        each_is_refused("answer = false", "node w.mjs", variants, "returned without waiting");
    }
}

#[test]
fn node_regions_that_finish_their_work_pass() {
    if available("node") {
        let variants = "settled race idle_timer cleared_later file fetch fetch_and_close http";
        all_pass("node w.mjs", variants);
    }
}

#[test]
fn node_jobs_outside_the_event_loop_must_be_waited_for() {
    if available("node") {
        let variants =
            "bad_scrypt bad_pbkdf2 bad_gzip bad_dns bad_process bad_slow_process bad_thread";
        each_is_refused("answer = false", "node w.mjs", variants, "returned without waiting");
        all_pass("node w.mjs", "pool sync_pool dns process process_output killed_process");
        all_pass("node w.mjs", "thread stopped_thread");
    }
}

#[test]
fn node_regions_may_leave_a_file_closing_but_not_being_read_or_written() {
    if available("node") {
        let variants = "bad_read bad_read_stream bad_write_stream bad_after_close";
        each_is_refused("answer = false", "node w.mjs", variants, "returned without waiting");
        all_pass("node w.mjs", "lines handle_lines read_stream write_stream close");
    }
}

#[test]
fn node_getters_that_do_counted_work_are_refused() {
    if available("node") {
        let variants = "bad_getter bad_class_getter bad_frozen_getter";
        each_is_refused("", "node w.mjs", variants, "returned a lazy value");
        all_pass("node w.mjs", "getter unread_getter");
    }
}

#[test]
fn python_attributes_that_run_statements_are_refused_unless_the_region_wrote() {
    if available("python3") {
        each_is_refused("", "python3 w.py", "bad_property bad_getattr", "read an attribute");
        all_pass("python3 w.py", "checked_write reference");
    }
}

#[test]
fn a_django_relation_must_not_be_loaded_by_the_answer() {
    if python_module("django") {
        let sandbox = crate::examples::example("django");
        let worker = "lanes/list_orders/worker.py";
        let answer = "serve(answer=lambda _, rows: [it.customer.name for it in rows], ";
        sandbox.edit(worker, "serve(", answer);
        sandbox.edit(worker, "return list_orders\n", "return lambda: list(Order.objects.all())\n");
        sandbox.run("check").exits(3).says("a lazy value (Order)");
        sandbox.edit(worker, "objects.all()", "objects.select_related('customer')");
        sandbox.run("check --accept").exits(0);
    }
}

#[test]
fn a_django_query_set_must_be_evaluated() {
    if python_module("django") {
        let sandbox = crate::examples::example("django");
        let worker = "lanes/list_orders/worker.py";
        let returns = "    return lambda: {'rows': Order.objects.values_list('total')}\n";
        sandbox.edit(worker, "    return list_orders\n", returns);
        sandbox.run("check").exits(3).says("a lazy value (QuerySet)");
    }
}
