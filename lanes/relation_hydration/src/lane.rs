//! The lane `relation_hydration`: batching gives the same answer in a constant number of queries.

use evidence_harness::sql::{FULL_SCAN_STEPS, STATEMENTS};
use evidence_harness::{
    Answer, Axes, Case, Gate, Gates, Lane, Recorder, Result, Table, TableKind, Tables, Typed,
};
use itertools::Itertools;

use crate::ring::Ring;
use crate::{
    AllowedScopes, Hydrated, MAX_PAGE, MemoryId, Options, Relation, Service, SqliteStore,
    WithoutIdBatches,
};

pub const LANE_FILE: &str = include_str!("../lane.toml");

const STORES: [(&str, usize); 2] = [("sparse", 1), ("dense", 10)];
const OPTIONS: Options = Options { include_reverse: true, limit: 10 };
const RELATION_STATEMENTS: &str = "sql.relation_statements";
/// In a smaller dense ring a memory's two sets of neighbours overlap.
const MEMORIES: std::ops::RangeInclusive<usize> = 21..=10_000_000;

pub struct RelationHydration;

#[derive(Clone, Copy)]
enum Variant {
    PerMemory,
    Batch,
    BatchPointLookups,
}

pub struct Fixture {
    pub store: SqliteStore,
    variant: Variant,
    page: Vec<MemoryId>,
    expected: Option<String>,
}

impl Lane for RelationHydration {
    type Fixture = Fixture;
    type Input = ();
    type Output = Vec<Hydrated>;

    fn axes(&self, axes: &mut Axes, _: &Typed) -> Result<()> {
        let memories = evidence_harness::counts_within(axes, "memories", MEMORIES)?;
        let largest_page = memories.into_iter().fold(MAX_PAGE, usize::min);
        evidence_harness::counts_within(axes, "page", 1..=largest_page).map(drop)
    }

    fn setup(&self, case: &Case) -> Result<Fixture> {
        let variant = case.variant_among(&[
            ("per_memory", Variant::PerMemory),
            ("batch", Variant::Batch),
            ("batch_point_lookups", Variant::BatchPointLookups),
        ])?;
        let ring = Ring {
            memories: case.count("memories")?,
            degree: case.choice("store", &STORES)?,
            seed: case.seed,
        };
        // The variants at one point share a scratch folder, and only read the store.
        let path = case.scratch.join("memories.db");
        if !path.exists() {
            let draft = case.scratch.join(format!("draft-{}.db", std::process::id()));
            ring.write(&draft)?;
            std::fs::rename(draft, &path)?;
        }
        let store = SqliteStore::open(path)?;
        case.watch(store.connection());
        let page = ring.ids().take(case.count("page")?).collect_vec();
        Ok(Fixture { store, variant, expected: case.counting.then(|| expected(ring, &page)), page })
    }

    fn measure(&self, fixture: &mut Fixture, _: &(), _: &Recorder) -> Result<Vec<Hydrated>> {
        let (storage, policy, page) = (&fixture.store, AllowedScopes::any(), &fixture.page);
        Ok(match fixture.variant {
            Variant::PerMemory => Service { storage, policy }.hydrate_per_memory(page, OPTIONS),
            Variant::Batch => Service { storage, policy }.hydrate(page, OPTIONS),
            Variant::BatchPointLookups => {
                Service { storage: WithoutIdBatches(storage), policy }.hydrate(page, OPTIONS)
            }
        }?)
    }

    fn answer(&self, fixture: &mut Fixture, _: &(), page: Vec<Hydrated>) -> Result<Answer> {
        let answer = Answer::text(page.iter().map(|it| line(it.memory.id, &it.relations)).join(""));
        Ok(match &fixture.expected {
            Some(expected) => answer.expecting(Answer::text(expected)),
            None => answer,
        })
    }

    fn assertions(&self) -> Gates {
        let statements = |variant| Gate::on(STATEMENTS).only("variant", &[variant]);
        let relation_queries = |variants| Gate::on(RELATION_STATEMENTS).only("variant", variants);
        let mut gates = Gates::from([
            (
                "one_relation_query".into(),
                relation_queries(&["batch", "batch_point_lookups"]).equals(1),
            ),
            (
                "per_memory_relation_queries".into(),
                relation_queries(&["per_memory"]).equals("page"),
            ),
            ("batch_statements".into(), statements("batch").equals(3)),
            ("batch_is_constant".into(), statements("batch").slope_over("page").equals(0)),
            ("per_memory_is_linear".into(), statements("per_memory").slope_over("page").equals(1)),
            ("no_full_scan".into(), Gate::on(FULL_SCAN_STEPS).equals(0)),
            ("no_network".into(), Gate::on("net.connect").equals(0).if_observable()),
        ]);
        for (store, degree) in STORES {
            let per_memory = format!("page * (2 + 2 * {})", 2 * degree);
            let point_lookups = format!("page + 1 + min(page + {}, memories)", 2 * degree);
            for (variant, formula) in
                [("per_memory", per_memory), ("batch_point_lookups", point_lookups)]
            {
                let gate = statements(variant).only("store", &[store]).equals(formula.as_str());
                gates.insert(format!("{variant}_{store}"), gate);
            }
        }
        gates
    }

    fn report(&self) -> Tables {
        let before_after = Table::new(TableKind::Curve).variants(&["per_memory", "batch"]);
        let times = [STATEMENTS, "time.min", "time.p50", "time.p95", "time.max"];
        Tables::from([
            (
                "before_after".into(),
                before_after.columns(&[RELATION_STATEMENTS, STATEMENTS, "time.p50", "time.p95"]),
            ),
            ("times".into(), Table::new(TableKind::Ledger).columns(&times)),
            ("slopes".into(), Table::new(TableKind::Slopes).columns(&[STATEMENTS])),
        ])
    }
}

fn line<'a>(memory: MemoryId, relations: impl IntoIterator<Item = &'a Relation>) -> String {
    format!("{memory}: {}\n", relations.into_iter().map(|relation| &relation.id).format(" "))
}

/// The answer straight from the ring, with neither the store nor the service's ordering.
fn expected(ring: Ring, page: &[MemoryId]) -> String {
    let in_page: foldhash::HashSet<&MemoryId> = page.iter().collect();
    let near =
        ring.relations().filter(|it| in_page.contains(&it.source) || in_page.contains(&it.target));
    let oldest_first =
        near.sorted_by_key(|it| (it.created_at, it.id.as_bytes().to_vec())).collect_vec();
    let of = |&memory: &MemoryId| {
        let touching =
            oldest_first.iter().rev().filter(|it| it.source == memory || it.target == memory);
        line(memory, touching.take(OPTIONS.limit))
    };
    page.iter().map(of).collect()
}
