//! The scan at each instruction set, and one lane cell to set beside the harness's figure.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use evidence_harness::criterion::bench_cell;
use evidence_long_context::content::Content;
use evidence_long_context::lane::RecallCost;
use evidence_long_context::{Bounded, Hardware, Scalar, Scan, Vault};

const ROWS: usize = 10_000;

fn kernels(criterion: &mut Criterion) {
    let rows = Content::Gaussian { seed: 1 }.first(ROWS).unwrap();
    let queries = Content::Gaussian { seed: 2 }.first(32).unwrap();
    let mut vaults: Vec<(String, Box<dyn Vault>)> =
        vec![("scalar".into(), Box::new(Scalar::default()))];
    for (level, hardware) in Hardware::every_level() {
        vaults.push((format!("scan/{level}"), Box::new(Scan::new(hardware.clone().threads(1)))));
        vaults.push((format!("bounded/{level}"), Box::new(Bounded::new(hardware.threads(1)))));
    }
    let mut group = criterion.benchmark_group("kernel");
    group.throughput(Throughput::Elements(ROWS as u64));
    for (name, mut vault) in vaults {
        vault.extend(&rows).unwrap();
        let mut queries = queries.iter().cycle();
        group.bench_function(name, |bencher| {
            bencher.iter(|| vault.recall(black_box(queries.next().unwrap()), 5))
        });
    }
}

fn lane_cell(criterion: &mut Criterion) {
    let params = [
        ("n", 10_000.into()),
        ("k", 5.into()),
        ("content", "gaussian".into()),
        ("queries", 32.into()),
    ];
    bench_cell(criterion, &RecallCost, "scan", &params);
}

criterion_group!(benches, kernels, lane_cell);
criterion_main!(benches);
