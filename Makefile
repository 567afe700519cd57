EVIDENCE = target/release/evidence
DOCUMENTS = README.md docs/*.md
PYTHON_SOURCES = crates/cli/helpers crates/engine/src/sitecustomize.py \
	benches/calibration benches/instructions benches/self/make_input.py \
	benches/self/empty.py examples/django/shop \
	examples/django/lanes/list_orders/worker.py examples/web/app.py \
	examples/recall_peers/lanes/recall_peers/peers.py scripts/import_cycles.py

BENCH_SESSIONS ?= 500
BENCH_RUNS ?= 5
BENCH_TOOL ?= stub
BENCH_MAX_MS ?= 10
TRIALS ?= 100
PEER_TRIALS ?= 30

.PHONY: run build test lint check evidence evidence-peers evidence-self calibrate bench-startup \
	check-instructions bench-instructions bench-queries install-check schemas

## Build, then run the recall lane.
run: build
	$(EVIDENCE) run --lane long_context_cost

build:
	cargo build --release --locked

test:
	cargo test --workspace --locked

## Needs `npm ci` and `pip install -r .ci/requirements.txt`.
lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	for package in examples/rust benches/calibration benches/self; do \
		cargo fmt --check --manifest-path $$package/Cargo.toml && \
		cargo clippy --manifest-path $$package/Cargo.toml --target-dir target/other -- -D warnings || exit 1; \
	done
	ruff check . && ruff format --check crates benches examples scripts
	mypy $(PYTHON_SOURCES)
	mypy benches/queries
	mypy crates/engine/src/instrument/*/*.py
	npx eslint . && npx tsc
	python3 scripts/import_cycles.py

## The gates on this project's own counts and tables.
check: build
	$(EVIDENCE) check
	cd benches/self && ../../$(EVIDENCE) check
	$(EVIDENCE) docs --check $(DOCUMENTS)

## How the built-in lanes' instructions grow. Needs Valgrind, so the lanes' own files leave it out.
check-instructions: build
	$(EVIDENCE) check --lane long_context_cost --variant scan --variant bounded --set threads=1 \
		--set content=gaussian --set queries=2 --gate 'slope of cpu.instructions over n <= 1.05'
	$(EVIDENCE) check --lane long_context_fill --variant bounded --set n=1000,4000,16000 \
		--gate 'slope of cpu.instructions over n <= 1.15'
	$(EVIDENCE) check --lane relation_hydration --variant batch \
		--gate 'slope of cpu.instructions over page <= 1.1'
	$(EVIDENCE) check --lane session_startup --variant split_inventory \
		--gate 'slope of cpu.instructions over sessions <= 0.05'

## Measure every built-in lane, save it as release.json and regenerate the docs.
evidence: build
	$(EVIDENCE) run --save release
	$(EVIDENCE) docs $(DOCUMENTS)

## The same for FAISS and NumPy beside our recall. Needs `pip install numpy faiss-cpu`.
evidence-peers: build
	cd examples/recall_peers && ../../$(EVIDENCE) run --save release
	$(EVIDENCE) docs $(DOCUMENTS)

## The same for the tool's own speed.
evidence-self: build
	cd benches/self && ../../$(EVIDENCE) run --save release
	$(EVIDENCE) docs $(DOCUMENTS)

## Real trials of the verdicts beside hyperfine and criterion. Needs hyperfine, Node and a JDK.
## The log is named after the binary, so an interrupted calibration resumes until that changes.
calibrate: build
	cargo build --release --manifest-path benches/calibration/Cargo.toml --target-dir target/other
	python3 -B benches/calibration/calibrate.py $(EVIDENCE) target/other/release/calibration \
		target/calibration-$$(cksum < $(EVIDENCE) | cut -d' ' -f1).jsonl \
		--trials $(TRIALS) --peer-trials $(PEER_TRIALS)

## How steady and how costly instruction counts are, and what they catch. Needs Valgrind, Go and Node.
bench-instructions: build
	python3 -B benches/instructions/measure.py $(EVIDENCE)

## What observing costs, and each driver's count against its server's, 50 times. The tests run side
## by side, so each is the others' load. Needs what .ci/run installs.
bench-queries: build
	python3 -B benches/queries/measure.py $(EVIDENCE)
	CI=true DRIVER_TRIALS=50 cargo test --locked --test cli drivers:: -- --test-threads 4

## Hold an ordinary start-up to a time budget.
bench-startup: build
	$(EVIDENCE) run --lane session_startup --variant inventory_only \
		--set 'sessions=$(BENCH_SESSIONS)' --set 'tool=$(BENCH_TOOL)' --runs '$(BENCH_RUNS)' \
		--gate 'time.p50 <= $(BENCH_MAX_MS)ms'

## Install HEAD from a git URL and from its packages, and use both with the checkout gone.
install-check:
	sh scripts/install-check.sh

## Regenerate schemas/ from the types.
schemas:
	UPDATE_SCHEMAS=1 cargo test --workspace --locked --test schemas
