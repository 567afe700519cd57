//! Every vault, at every instruction set and thread count, returns what `Scalar` returns.

use std::path::Path;

use evidence_long_context::content::Content;
use evidence_long_context::lane::answer_line;
use evidence_long_context::npy::Npy;
use evidence_long_context::*;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn fast_vaults() -> Vec<(String, Box<dyn Vault>)> {
    let mut vaults: Vec<(String, Box<dyn Vault>)> = Vec::new();
    for (level, hardware) in Hardware::every_level() {
        for threads in [1, 3] {
            let hardware = hardware.clone().threads(threads).eager();
            let name = |vault| format!("{vault} {level} x{threads}");
            vaults.push((name("scan"), Box::new(Scan::new(hardware.clone()))));
            vaults.push((name("norm_buckets"), Box::new(NormBuckets::new(hardware.clone()))));
            vaults.push((name("layered"), Box::new(Layered::new(hardware.clone()))));
            vaults.push((name("bounded"), Box::new(Bounded::new(hardware))));
        }
    }
    vaults
}

#[test]
fn every_vault_gives_the_reference_answers() {
    for name in ["gaussian", "repeats", "near_ties", "all_negative"] {
        let file = |suffix| {
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/reference/{name}.{suffix}"))
        };
        let rows = Npy::open(&file("vault.npy")).unwrap().read(0..203).unwrap();
        let queries = Npy::open(&file("queries.npy")).unwrap().read(0..8).unwrap();
        let mut vaults = fast_vaults();
        vaults.push(("scalar".into(), Box::new(Scalar::default())));
        for (vault_name, mut vault) in vaults {
            vault.extend(&rows).unwrap();
            let lines: String =
                queries.iter().map(|it| answer_line(&vault.recall(it, 5).unwrap().hits)).collect();
            assert_eq!(
                lines,
                std::fs::read_to_string(file("top5.txt")).unwrap(),
                "{name}, {vault_name}"
            );
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Plain,
    Duplicates,
    NearTies,
    Zeros,
    Denormals,
    RowScales,
    ComponentScales,
    Negative,
    Ascending,
    Largest,
    Parallel,
}

const SHAPES: [Shape; 11] = {
    use Shape::*;
    [
        Plain,
        Duplicates,
        NearTies,
        Zeros,
        Denormals,
        RowScales,
        ComponentScales,
        Negative,
        Ascending,
        Largest,
        Parallel,
    ]
};

/// Rows that make exactness hard. Some are shaped against `weights`, a query with the metric's signs.
fn rows(shape: Shape, count: usize, weights: &Row, random: &mut ChaCha8Rng) -> Vec<Row> {
    let mut plain = || -> Row { std::array::from_fn(|_| random.random_range(-1.0..1.0)) };
    let base: Vec<Row> = (0..count.max(3)).map(|_| plain()).collect();
    let largest = weights.iter().fold(f32::MIN_POSITIVE, |most, it| it.abs().max(most));
    let row = |index: usize| -> Row {
        let (scale, pick) = (10f32.powi(random.random_range(-44..18)), random.random_range(0..3));
        std::array::from_fn(|i| {
            let x = base[index][i];
            match shape {
                Shape::Plain => x,
                Shape::Duplicates => base[pick][i],
                Shape::NearTies => f32::from_bits(base[0][i].to_bits() ^ random.random_range(0..4)),
                Shape::Zeros => [0.0, -0.0, if i % 7 == index % 7 { x } else { 0.0 }][pick],
                Shape::Denormals => x * 1e-41,
                Shape::RowScales => x * scale,
                Shape::ComponentScales => x * 10f32.powi(random.random_range(-44..18)),
                Shape::Negative => -x.abs() * weights[i].signum(),
                Shape::Ascending => (index as f32 + x * 0.01) * weights[i].signum(),
                Shape::Largest => x.signum() * LARGEST_COMPONENT,
                Shape::Parallel => weights[i] / largest * (1.0 + x * 1e-6) * [1.0, 1.25, 2.0][pick],
            }
        })
    };
    (0..count).map(row).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 250, rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn every_vault_matches_scalar_bit_for_bit(
        shape in prop::sample::select(&SHAPES[..]),
        query_shape in prop::sample::select(&SHAPES[..]),
        // Bounded prunes only past 256 rows for each row asked for.
        (count, k) in prop_oneof![(0usize..200, 0usize..210), (320usize..800, 0usize..3), (1400usize..1700, 1usize..6)],
        seed: u64,
    ) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let queries = rows(query_shape, 3, &[1.0; 32], &mut random);
        let rows = rows(shape, count, &algebra::weights(&queries[0]), &mut random);
        let replay = |vault: &mut dyn Vault| {
            let mut recalled = Vec::new();
            for part in [&rows[..count / 3], &rows[count / 3..]] {
                vault.extend(part).unwrap();
                recalled.extend(queries.iter().map(|query| vault.recall(query, k).unwrap()));
            }
            recalled
        };
        let lines = |recalled: &[Recalled]| recalled.iter().map(|it| answer_line(&it.hits)).collect::<Vec<_>>();
        let expected = replay(&mut Scalar::default());
        prop_assert_eq!(expected[5].hits.len(), k.min(count));
        let mut scored = std::collections::HashMap::new();
        for (name, mut vault) in fast_vaults() {
            let recalled = replay(&mut *vault);
            prop_assert_eq!(lines(&recalled), lines(&expected), "{}", name);
            let counts: Vec<u64> = recalled.iter().map(|it| it.rows_scored).collect();
            let first = scored.entry(name.split(' ').next().unwrap().to_string()).or_insert(counts.clone());
            prop_assert_eq!(first, &counts, "the work of {} depends on the hardware", name);
        }
    }
}

#[test]
fn a_batch_gives_what_its_queries_give_alone_and_the_indexes_prune() {
    for content in [Content::Gaussian { seed: 5 }, Content::Versors { seed: 5 }] {
        let (rows, queries) =
            (content.first(6001).unwrap(), Content::NearbyVersors { seed: 6 }.first(37).unwrap());
        let mut scan = Scan::default();
        scan.extend(&rows).unwrap();
        let expected = scan.recall_batch(&queries, 5).unwrap();
        for (name, mut vault) in
            fast_vaults().into_iter().filter(|(name, _)| !name.starts_with("scan"))
        {
            vault.extend(&rows).unwrap();
            let recalled = vault.recall_batch(&queries, 5).unwrap();
            assert!(
                recalled.iter().map(|it| &it.hits).eq(expected.iter().map(|it| &it.hits)),
                "{name}"
            );
            let prunes = name.starts_with("bounded") || matches!(content, Content::Versors { .. });
            assert!(!prunes || recalled.iter().all(|it| it.rows_scored < 3000), "{name}");
        }
    }
}

#[test]
fn replaying_operations_gives_the_same_tiers_and_recalled_rows_stay_hot() {
    let replay = |threads| {
        let (mut vault, rows) = (
            Layered::new(Hardware::default().threads(threads).eager()),
            Content::Versors { seed: 1 }.first(900).unwrap(),
        );
        let mut best = 0;
        for part in rows.chunks(9) {
            vault.extend(part).unwrap();
            best = vault.recall(&rows[0], 3).unwrap().hits[0].index;
        }
        (best, vault.hot_rows().collect::<Vec<_>>())
    };
    let (best, hot) = replay(1);
    assert!(hot.len() == HOT_ROWS && hot.contains(&best) && hot.contains(&899));
    assert_eq!(replay(3), (best, hot));
}

#[test]
fn a_row_without_a_score_is_refused_and_nothing_is_added() {
    for (_, mut vault) in fast_vaults() {
        let mut bad = [1.0; 32];
        bad[4] = f32::INFINITY;
        let refusal = vault.extend(&[[1.0; 32], bad]).unwrap_err();
        assert_eq!(refusal, Unscorable::NotFinite { row: 1, component: 4, value: f64::INFINITY });
        assert!(vault.is_empty());
        assert!(matches!(vault.recall(&[3e18; 32], 1), Err(Unscorable::TooLarge { .. })));
    }
}
