use std::cell::Cell;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use evidence_session_startup::*;
use sha2::{Digest, Sha256};

use crate::world::*;

#[test]
fn a_pending_checkpoint_is_on_disk_before_the_file_changes() {
    in_both_layouts(|world| {
        let (ports, layout, seen) =
            (world.ports(Spy::default()), world.layout, Rc::new(Cell::new(None)));
        let noted = seen.clone();
        world.hook(move |call, after| {
            if (call, after) == ("tool.compress", false) {
                noted.set(records(&ports, layout).values().next().map(|record| record.state));
            }
            Ok(())
        });
        world.complete("a", talk());
        assert_eq!(seen.get(), Some(State::Pending));
    });
}

#[test]
fn a_save_error_propagates_and_the_file_is_not_touched() {
    in_both_layouts(|world| {
        let mut extension = world.started("a");
        world.write("a", talk());
        world.hook(
            |call, after| if call == "state.write_synced" { broken(call, after) } else { Ok(()) },
        );
        assert!(
            extension.shut_down().is_err() && world.extension().start(&world.path("b")).is_err()
        );
        assert!(!is_compressed(&world.path("a")));
    });
}

#[test]
fn a_file_that_changes_just_before_the_change_is_left_pending() {
    in_both_layouts(|world| {
        let path = world.path("a");
        world.hook(move |call, after| {
            if (call, after) == ("tool.info", true) { fs::write(&path, "newer") } else { Ok(()) }
        });
        world.complete("a", talk());
        assert_eq!(world.state_of("a"), Some((State::Pending, None)));
        assert!(!world.calls().contains(&"tool.compress"));
    });
}

#[test]
fn recovery_believes_an_old_outcome_only_while_its_fingerprint_matches() {
    in_both_layouts(|world| {
        ["same", "edited"].iter().for_each(|name| world.complete(name, "short"));
        let ports = world.ports(Spy::default());
        let mut inventory = Inventory::load(&ports, world.layout).unwrap();
        world
            .records()
            .into_iter()
            .for_each(|(path, it)| inventory.set(&path, Record { state: State::Unverified, ..it }));
        inventory.save().unwrap();
        world.write("edited", talk());
        world.calls();
        world.started("next");
        assert_eq!(world.calls_to("tool.compress").len(), 1);
        assert_eq!(
            (world.state_of("same"), world.state_of("edited")),
            (NOT_BENEFICIAL, COMPRESSED)
        );
    });
}

#[test]
fn the_lock_keeps_two_processes_apart() {
    in_both_layouts(|world| {
        let claim = world.extension().claim(&world.path("a")).unwrap();
        let other = fs::File::open(&world.state).unwrap();
        assert!(other.try_lock().is_err());
        drop(claim);
        assert!(other.try_lock().is_ok());
    });
}

#[test]
fn a_torn_archive_line_loses_only_itself() {
    let world = World::new(Layout::Split);
    ["a", "b"].iter().for_each(|name| world.complete(name, "short"));
    let archive = fs::read(world.state.join("completed.jsonl")).unwrap();
    fs::write(world.state.join("completed.jsonl"), &archive[..archive.len() - 9]).unwrap();
    world.complete("c", "short");
    assert_eq!(
        ["a", "b", "c"].map(|name| world.state_of(name)),
        [NOT_BENEFICIAL, None, NOT_BENEFICIAL]
    );
}

/// Maintenance, recovery, a switch and a shutdown, with the `fault`th edge of a port call failing.
/// Returns false once there are no more edges.
fn survives(layout: Layout, fault: usize, crash: bool) -> bool {
    let world = World::new(layout);
    world.complete("packed", talk());
    fs::rename(world.path("packed"), world.path("moved")).unwrap();
    world.abandon("crashed");
    world.write("a", talk());
    world.write("b", &talk()[..2000]);
    let names = ["moved", "crashed", "a", "b"];
    let hashes = || names.map(|name| Sha256::digest(zlib::content(&world.path(name)).unwrap()));
    let before = hashes();
    world.pass_hours(200);

    let edges = Rc::new(Cell::new(0));
    let counted = edges.clone();
    world.hook(move |call, after| match counted.replace(counted.get() + 1) == fault {
        true if crash => resume_unwind(Box::new("crash")),
        true => broken(call, after),
        false => Ok(()),
    });
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let mut extension = world.extension();
        extension.start(&world.path("a"))?;
        extension.switch(&world.path("b"))?;
        extension.shut_down()
    }));
    world.unhook();
    assert_eq!(hashes(), before, "{layout:?}, fault {fault}");

    world.started("next").shut_down().unwrap();
    assert_eq!(hashes(), before);
    let expected = [COMPRESSED, COMPRESSED, COMPRESSED, NOT_BENEFICIAL];
    assert_eq!(names.map(|name| world.state_of(name)), expected, "{layout:?}, fault {fault}");
    edges.get() > fault
}

#[test]
fn a_crash_before_or_after_any_port_call_loses_nothing() {
    for layout in [Layout::Single, Layout::Split] {
        assert!((0..).take_while(|&fault| survives(layout, fault, true)).count() > 100);
    }
}

#[test]
fn an_error_from_any_port_call_loses_nothing() {
    for layout in [Layout::Single, Layout::Split] {
        assert!((0..).take_while(|&fault| survives(layout, fault, false)).count() > 100);
    }
}
