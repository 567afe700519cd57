EVIDENCE = target/release/evidence

.PHONY: run build test lint schemas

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

## Regenerate schemas/ from the types.
schemas:
	UPDATE_SCHEMAS=1 cargo test --workspace --locked --test schemas
