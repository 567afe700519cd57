use std::fs;

use crate::world::*;

const WEEK: i64 = 7 * 24;

#[test]
fn after_seven_days_it_queues_and_prunes_without_opening_completed_files() {
    in_both_layouts(|world| {
        ["kept", "deleted"].iter().for_each(|name| world.complete(name, talk()));
        fs::remove_file(world.path("deleted")).unwrap();
        world.pass_hours(WEEK - 1);
        world.started("next").shut_down().unwrap();
        assert_eq!(world.state_of("deleted"), COMPRESSED);

        world.pass_hours(1);
        world.calls();
        let mut extension = world.started("next");
        assert_eq!(
            world.calls_to("sessions"),
            ["sessions.resolve", "sessions.resolve", "sessions.list"]
        );
        assert_eq!((world.state_of("kept"), world.state_of("deleted")), (COMPRESSED, None));
        assert!(
            world.state_of("next").is_some(),
            "an active session keeps its marker with no file"
        );
        extension.shut_down().unwrap();

        world.write("project/outside", talk());
        fs::write(world.root.join("notes.txt"), talk()).unwrap();
        world.started("next").shut_down().unwrap();
        assert_eq!(world.state_of("project/outside"), None);
        world.pass_hours(WEEK);
        world.started("next").shut_down().unwrap();
        assert_eq!((world.state_of("project/outside"), world.records().len()), (COMPRESSED, 2));
    });
}

#[test]
fn a_bad_timestamp_or_inventory_triggers_discovery() {
    for main in [
        None,
        Some("{\"sessions\": {"),
        Some("{\"sessions\": {}}"),
        Some("{\"maintained_at\": 7, \"sessions\": {}}"),
        Some("{\"maintained_at\": \"soon\", \"sessions\": {}}"),
        Some("{\"maintained_at\": \"2999-01-01T00:00:00Z\", \"sessions\": {}}"),
    ] {
        in_both_layouts(|world| {
            world.write("outside", talk());
            let path = world.state.join("inventory.json");
            main.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
            world.started("next");
            assert_eq!(world.state_of("outside"), COMPRESSED, "{main:?}");
        });
    }
}

#[test]
fn a_root_that_fails_to_list_keeps_its_records_and_holds_the_timestamp_back() {
    in_both_layouts(|mut world| {
        world.complete("../volume/a", talk());
        let volume = world.root.with_file_name("volume");
        world.extra_roots.push(volume.clone());
        fs::rename(&volume, volume.with_extension("unmounted")).unwrap();
        world.pass_hours(WEEK);
        for _ in 0..2 {
            world.calls();
            world.started("next").shut_down().unwrap();
            assert_eq!((world.calls_to("sessions.list").len(), world.records().len()), (2, 1));
        }
        fs::create_dir(&volume).unwrap();
        world.started("next").shut_down().unwrap();
        world.calls();
        world.started("next").shut_down().unwrap();
        assert_eq!((world.calls_to("sessions.list").len(), world.records().len()), (0, 0));
    });
}

#[test]
fn an_unknown_file_that_looks_compressed_is_compressed_again_before_it_is_settled() {
    in_both_layouts(|world| {
        world.complete("a", talk());
        fs::remove_dir_all(&world.state).unwrap();
        world.calls();
        world.started("next");
        let expected = [
            "tool.version",
            "tool.info",
            "tool.decompress",
            "tool.info",
            "tool.compress",
            "tool.info",
        ];
        assert_eq!((world.calls_to("tool"), world.state_of("a")), (expected.into(), COMPRESSED));
    });
}
