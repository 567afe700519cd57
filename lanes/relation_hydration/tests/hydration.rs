use std::cell::Cell;

use evidence_harness::Case;
use evidence_relation_hydration::ring::Ring;
use evidence_relation_hydration::*;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

fn id(number: usize) -> MemoryId {
    MemoryId((number as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
}

fn memory(number: usize, scope: &str) -> Memory {
    let (content, tags) = (number.to_string(), vec!["a \"tag\"".into()]);
    Memory {
        id: id(number),
        scope: scope.into(),
        kind: "note".into(),
        content,
        tags,
        created_at: 1,
        updated_at: 2,
    }
}

fn relation(name: &str, source: usize, target: usize, created_at: i64) -> Relation {
    let (source, target, kind) = (id(source), id(target), RelationKind::Supersedes);
    Relation { id: name.into(), source, target, kind, reason: Some("why".into()), created_at }
}

fn store(
    path: impl AsRef<std::path::Path>,
    scopes: &[&str],
    relations: &[Relation],
) -> SqliteStore {
    let store = SqliteStore::open(path).unwrap();
    scopes
        .iter()
        .enumerate()
        .for_each(|(number, scope)| store.add_memory(&memory(number, scope)).unwrap());
    relations.iter().for_each(|relation| store.add_relation(relation).unwrap());
    store
}

/// What all three variants return, which must be the same.
fn hydrate(
    store: &SqliteStore,
    policy: impl Policy + Clone,
    page: &[MemoryId],
    options: Options,
) -> Result<Vec<Hydrated>, String> {
    let service = Service { storage: store, policy: policy.clone() };
    let point_lookups = Service { storage: WithoutIdBatches(store), policy };
    let [batch, per_memory, point_lookups] = [
        service.hydrate(page, options),
        service.hydrate_per_memory(page, options),
        point_lookups.hydrate(page, options),
    ]
    .map(|outcome| outcome.map_err(|why| why.to_string()));
    assert_eq!(batch, per_memory);
    assert_eq!(batch, point_lookups);
    batch
}

fn names(hydrated: &Hydrated) -> Vec<&str> {
    hydrated.relations.iter().map(|relation| &*relation.id).collect()
}

fn only_open() -> AllowedScopes {
    AllowedScopes(Some(vec!["open".into()]))
}

#[test]
fn relations_are_newest_first_then_by_id_descending_with_incoming_ones_as_stored() {
    let relations = [
        relation("Z", 0, 1, 5),
        relation("é", 2, 0, 5),
        relation("a", 0, 2, 5),
        relation("A", 1, 0, 6),
    ];
    let store = store(":memory:", &["open"; 3], &relations);
    let page = hydrate(&store, AllowedScopes::any(), &[id(0), id(0)], Options::default()).unwrap();
    assert_eq!((page.len(), &page[0].memory), (1, &memory(0, "open")));
    assert_eq!(names(&page[0]), ["A", "é", "a", "Z"]);
    assert_eq!(page[0].relations[0], relations[3]);
    let forward = Options { include_reverse: false, limit: 1 };
    assert_eq!(names(&hydrate(&store, AllowedScopes::any(), &[id(0)], forward).unwrap()[0]), ["a"]);
}

#[test]
fn a_hidden_or_dangling_relation_never_uses_a_slot() {
    let relations =
        [relation("hidden", 0, 1, 9), relation("dangling", 3, 0, 8), relation("shown", 0, 2, 1)];
    let store = store(":memory:", &["open", "secret", "open", "open"], &relations);
    store.connection().execute_batch("PRAGMA foreign_keys = OFF").unwrap();
    store.delete_memory(id(3)).unwrap();
    let page =
        hydrate(&store, only_open(), &[id(0)], Options { limit: 1, ..Options::default() }).unwrap();
    assert_eq!(names(&page[0]), ["shown"]);
}

#[test]
fn bad_calls_fail_whole() {
    let store = store(":memory:", &["open", "secret"], &[relation("r", 0, 1, 1)]);
    let failure = |page: &[MemoryId], limit| {
        hydrate(&store, only_open(), page, Options { limit, include_reverse: true }).unwrap_err()
    };
    assert!(failure(&[id(0), id(1)], 5).contains("may not be read"));
    assert!(failure(&[id(0), id(7)], 5).contains("does not exist"));
    assert!(
        failure(&[id(0)], 0).contains("from 1 to 200")
            && failure(&[id(0)], 201).contains("from 1 to 200")
    );
    assert!(failure(&(0..201).map(id).collect::<Vec<_>>(), 5).contains("at most 200"));
    assert!(hydrate(&store, only_open(), &[id(0); 300], Options::default()).is_ok());
    let breaks =
        |it: &Memory| if it.id == id(1) { Err("offline".into()) } else { Ok(Access::Allowed) };
    assert_eq!(
        hydrate(&store, breaks, &[id(0)], Options::default()).unwrap_err(),
        "the policy failed: offline"
    );
}

#[test]
fn the_store_keeps_relations_sound() {
    let store =
        store(":memory:", &["open"; 3], &[relation("out", 0, 1, 1), relation("in", 2, 0, 1)]);
    for bad in [
        relation("repeat", 0, 1, 2),
        relation("loop", 1, 1, 1),
        relation("nowhere", 1, 9, 1),
        relation("out", 1, 2, 1),
    ] {
        assert!(store.add_relation(&bad).is_err(), "{}", bad.id);
    }
    store.delete_memory(id(0)).unwrap();
    assert_eq!(store.relations(&[id(1), id(2)], true).unwrap(), []);
    assert_eq!(id(5).to_string().parse::<MemoryId>().unwrap(), id(5));
}

#[test]
fn one_call_reads_one_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let reader = store(folder.path().join("db"), &["open"; 2], &[relation("r", 0, 1, 1)]);
    let writer = SqliteStore::open(folder.path().join("db")).unwrap();
    let deletes_meanwhile = |_: &Memory| writer.delete_memory(id(1)).map(|()| Access::Allowed);
    let service = Service { storage: &reader, policy: deletes_meanwhile };
    assert_eq!(names(&service.hydrate(&[id(0)], Options::default()).unwrap()[0]), ["r"]);
    assert_eq!(service.hydrate(&[id(0)], Options::default()).unwrap()[0].relations, []);
}

/// Counts the calls at the storage port.
struct Tallied<'a>(&'a SqliteStore, &'a Cell<u64>);

impl Storage for Tallied<'_> {
    fn snapshot<T>(&self, reads: impl FnOnce() -> T) -> Result<T, Cause> {
        self.0.snapshot(reads)
    }
    fn memory(&self, id: MemoryId) -> Result<Option<Memory>, Cause> {
        self.1.update(|calls| calls + 1);
        self.0.memory(id)
    }
    fn memories(&self, ids: &[MemoryId]) -> Option<Result<Vec<Memory>, Cause>> {
        assert!(ids.len() <= MAX_ID_BATCH);
        self.1.update(|calls| calls + 1);
        self.0.memories(ids)
    }
    fn relations(&self, ids: &[MemoryId], include_reverse: bool) -> Result<Vec<Relation>, Cause> {
        self.1.update(|calls| calls + 1);
        self.0.relations(ids, include_reverse)
    }
}

#[test]
fn sqlite_and_the_port_agree_on_the_counts() {
    let folder = tempfile::tempdir().unwrap();
    let ring = Ring { memories: 700, degree: 10, seed: 1 };
    ring.write(&folder.path().join("db")).unwrap();
    let store = SqliteStore::open(folder.path().join("db")).unwrap();
    let (case, calls) = (Case { counting: true, ..Case::default() }, Cell::new(0));
    case.watch(store.connection());
    let counted = |call: &dyn Fn() -> Result<Vec<Hydrated>, HydrationError>| {
        let (page, counts) = case.recorder.count(call);
        assert!(page.is_ok() && counts["sql.full_scan_steps"].total == 0);
        assert_eq!(counts["sql.statements"].total, calls.take());
        [counts["sql.statements"].total, counts["sql.transactions"].total]
    };
    let service = Service { storage: Tallied(&store, &calls), policy: AllowedScopes::any() };
    let point_lookups =
        Service { storage: WithoutIdBatches(&service.storage), policy: AllowedScopes::any() };
    let (first, spread): (Vec<_>, Vec<_>) =
        (ring.ids().take(50).collect(), ring.ids().step_by(10).collect());
    let options = Options::default();
    assert_eq!(counted(&|| service.hydrate_per_memory(&first, options)), [2100, 2]);
    assert_eq!(counted(&|| service.hydrate(&first, options)), [3, 2]);
    assert_eq!(counted(&|| point_lookups.hydrate(&first, options)), [121, 2]);
    assert_eq!(
        counted(&|| service.hydrate(&spread, options)),
        [4, 2],
        "700 endpoints take two batches"
    );
    assert_eq!(counted(&|| service.hydrate(&[], options)), [0, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: prop::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn the_variants_agree_with_each_other_and_with_the_rules(
        (memories, edges, page) in prop_oneof![(2usize..30, 0usize..200, 0usize..12), Just((1200, 4000, 200))],
        limit in prop_oneof![1usize..5, 1usize..=200],
        include_reverse: bool,
        hidden_every in 2usize..9,
        broken in prop::option::weighted(0.15, 0usize..30),
        seed: u64,
    ) {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let scopes: Vec<&str> = (0..memories).map(|number| if number % hidden_every == 1 { "secret" } else { "open" }).collect();
        let store = store(":memory:", &scopes, &[]);
        let mut stored = Vec::new();
        for _ in 0..edges {
            let name = format!("{:x}", random.random::<u32>() >> random.random_range(0..20));
            let ends = [(); 2].map(|()| random.random_range(0..memories));
            let kind = RelationKind::ALL[random.random_range(0..4)];
            let candidate = Relation { kind, ..relation(&name, ends[0], ends[1], random.random_range(0..4)) };
            if store.add_relation(&candidate).is_ok() && ends.iter().all(|end| scopes[*end] == "open") {
                stored.push(candidate);
            }
        }
        let drawn = std::iter::repeat_with(|| random.random_range(0..memories));
        let page: Vec<MemoryId> = drawn.filter(|number| scopes[*number] == "open").take(page).map(id).collect();
        if memories > 1000 {
            let mut distinct = page.clone();
            distinct.sort_by_key(|it| it.0);
            distinct.dedup();
            let ends: std::collections::HashSet<_> = store.relations(&distinct, true).unwrap().iter().flat_map(|it| [it.source, it.target]).collect();
            prop_assert!(ends.len() > MAX_ID_BATCH);
        }
        let policy = |it: &Memory| if broken.map(id) == Some(it.id) { Err("offline".into()) } else { only_open().judge(it) };
        let outcome = hydrate(&store, policy, &page, Options { include_reverse, limit });
        prop_assert!(outcome.is_ok() || broken.is_some());
        stored.sort_by_key(|it| std::cmp::Reverse((it.created_at, it.id.as_bytes().to_vec())));
        for Hydrated { memory, relations } in outcome.unwrap_or_default() {
            let own = stored.iter().filter(|it| it.source == memory.id || (include_reverse && it.target == memory.id));
            prop_assert_eq!(relations, own.take(limit).cloned().collect::<Vec<_>>());
        }
    }
}
