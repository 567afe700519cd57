EVIDENCE = target/release/evidence

BENCH_SESSIONS ?= 500
BENCH_RUNS ?= 5
BENCH_TOOL ?= stub
BENCH_MAX_MS ?= 10

.PHONY: run build test lint schemas bench-startup

## Build, then run the recall lane.
run: build
	$(EVIDENCE) run --lane long_context_cost

build:
	cargo build --release --locked

test:
	cargo test --workspace --locked

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

## Hold an ordinary start-up to a time budget.
bench-startup: build
	$(EVIDENCE) run --lane session_startup --variant inventory_only \
		--set 'sessions=$(BENCH_SESSIONS)' --set 'tool=$(BENCH_TOOL)' --runs '$(BENCH_RUNS)' \
		--gate 'time.p50 <= $(BENCH_MAX_MS)ms'

## Regenerate schemas/ from the types.
schemas:
	UPDATE_SCHEMAS=1 cargo test --workspace --locked --test schemas
