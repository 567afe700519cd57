use std::fs;
use std::io::Write;

use evidence_session_startup::*;
use rand::{RngExt, SeedableRng};

use crate::world::*;

#[test]
fn shutdown_compresses_and_keeps_content_name_and_times() {
    in_both_layouts(|world| {
        let mut extension = world.started("a");
        world.write("a", talk());
        let modified = || fs::metadata(world.path("a")).unwrap().modified().unwrap();
        let before = modified();
        let path = world.path("a");
        world.hook(move |call, after| match (call, after) {
            ("tool.compress", true) => fs::File::open(&path)?.set_modified(std::time::UNIX_EPOCH),
            _ => Ok(()),
        });
        extension.shut_down().unwrap();
        assert_eq!(world.state_of("a"), COMPRESSED);
        assert!(is_compressed(&world.path("a")) && modified() == before);
        assert_eq!(zlib::content(&world.path("a")).unwrap(), talk());
        assert_eq!(
            world.record("a").unwrap().fingerprint.unwrap().size,
            fs::metadata(world.path("a")).unwrap().len()
        );
    });
}

#[test]
fn what_misses_the_ratio_or_saves_no_block_stays_plain() {
    in_both_layouts(|world| {
        let noise: Vec<u8> =
            rand_chacha::ChaCha8Rng::seed_from_u64(1).random_iter().take(50_000).collect();
        for (name, content) in [("noise", &noise[..]), ("small", &talk()[..2000]), ("empty", &[])] {
            world.complete(name, content);
            assert_eq!(world.state_of(name), NOT_BENEFICIAL, "{name}");
            assert_eq!(fs::read(world.path(name)).unwrap(), content);
        }
    });
}

#[test]
fn an_ordinary_start_up_touches_no_history_and_no_tool() {
    in_both_layouts(|world| {
        world.complete("old", talk());
        world.write("old", "an outside edit goes unnoticed");
        world.write("outside", talk());
        world.calls();
        let _active = world.started("new");
        let expected = [
            "sessions.resolve",
            "state.lock",
            "state.lease",
            "state.read",
            "state.write_synced",
            "state.rename",
            "state.sync",
        ];
        assert_eq!(world.calls(), expected);
        assert_eq!(world.state_of("new"), Some((State::Unverified, None)));
        assert_eq!((world.state_of("old"), world.state_of("outside")), (COMPRESSED, None));
    });
}

#[test]
fn start_up_retries_what_is_unfinished_and_drops_what_is_gone() {
    in_both_layouts(|world| {
        let crashed = ["crashed", "gone"].map(|name| world.started(name));
        world.write("crashed", talk());
        drop(crashed);
        world.started("next");
        assert_eq!((world.state_of("crashed"), world.state_of("gone")), (COMPRESSED, None));
    });
}

#[test]
fn a_record_with_an_error_is_not_completed_whatever_it_says() {
    in_both_layouts(|world| {
        world.complete("a", "short");
        let ports = world.ports(Spy::default());
        let mut inventory = Inventory::load(&ports, world.layout).unwrap();
        inventory.set(
            world.path("a").to_str().unwrap(),
            Record { error: Some("x".into()), ..world.record("a").unwrap() },
        );
        inventory.save().unwrap();
        world.started("next");
        assert_eq!(world.record("a").unwrap().error, None);
    });
}

#[test]
fn an_alias_is_the_same_session_even_before_its_file_exists() {
    in_both_layouts(|world| {
        std::os::unix::fs::symlink("real.jsonl", world.path("alias")).unwrap();
        let mut extension = world.started("alias");
        assert_eq!(
            (world.state_of("real"), world.state_of("alias")),
            (Some((State::Unverified, None)), None)
        );
        world.write("real", talk());
        extension.switch(&world.path("real")).unwrap();
        assert!(!is_compressed(&world.path("real")));
    });
}

#[test]
fn a_session_that_another_process_has_active_is_left_alone() {
    in_both_layouts(|world| {
        let (mut first, mut second) = (world.started("shared"), world.started("shared"));
        world.write("shared", talk());
        fs::remove_file(world.state.join("inventory.json")).unwrap();
        world.started("discovers");
        first.shut_down().unwrap();
        assert!(!is_compressed(&world.path("shared")));
        second.shut_down().unwrap();
        assert_eq!(world.state_of("shared"), COMPRESSED);
    });
}

#[test]
fn switching_processes_only_the_outgoing_session() {
    in_both_layouts(|world| {
        let mut extension = world.started("a");
        world.abandon("crashed");
        ["a", "b"].iter().for_each(|name| world.write(name, talk()));
        extension.switch(&world.path("b")).unwrap();
        let unverified = Some((State::Unverified, None));
        assert_eq!(
            ["a", "b", "crashed"].map(|name| world.state_of(name)),
            [COMPRESSED, unverified, unverified]
        );
    });
}

#[test]
fn a_reopened_session_is_compressed_again_only_if_it_changed() {
    in_both_layouts(|world| {
        world.complete("a", talk());
        world.calls();
        world.started("a").shut_down().unwrap();
        assert_eq!((world.calls_to("tool"), world.state_of("a")), (vec![], COMPRESSED));

        let mut extension = world.started("a");
        fs::File::options()
            .append(true)
            .open(world.path("a"))
            .unwrap()
            .write_all(b"more\n")
            .unwrap();
        extension.shut_down().unwrap();
        assert_eq!(world.record("a").unwrap().logical_bytes, talk().len() as u64 + 5);
        assert_eq!(zlib::content(&world.path("a")).unwrap(), [talk(), b"more\n".into()].concat());
    });
}

#[test]
fn trouble_with_the_tool_is_saved_and_retried() {
    for (reply, state) in [
        (("--version", "applesauce-cli 0.6.0"), State::Incompatible),
        (("compress", ""), State::Failed),
        (("info", "nonsense"), State::Failed),
        (("info", ""), State::Failed),
    ] {
        in_both_layouts(|world| {
            world.reply.set(Some(reply));
            world.complete("a", talk());
            let record = world.record("a").unwrap();
            assert!(
                record.state == state && record.error.is_some() && record.fingerprint.is_some(),
                "{record:?}"
            );
            world.reply.set(None);
            world.started("next");
            assert_eq!(world.state_of("a"), COMPRESSED);
        });
    }
}

#[test]
fn a_hard_linked_file_is_incompatible() {
    in_both_layouts(|world| {
        world.abandon("a");
        fs::hard_link(world.path("a"), world.root.join("link")).unwrap();
        world.started("next");
        assert_eq!(world.state_of("a"), Some((State::Incompatible, None)));
    });
}
