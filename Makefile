SHELL := bash
ENV := . scripts/env &&
FRONTEND_SOURCES := $(shell find frontend shared/src style -type f) Cargo.lock package-lock.json Trunk.toml

.PHONY: demo build dev setup setup-test screenshot dist crates
.PHONY: test check test-long test-browsers test-trace test-install bench fuzz

demo: backend/dist/index.html
	$(ENV) cargo run --locked --bin pooldeck -- demo

build: backend/dist/index.html
	$(ENV) cargo build --locked --release --bin pooldeck

test:
	@scripts/test

check:
	@scripts/test check

test-long: test-browsers
	$(ENV) POOLDECK_CASES=20000 POOLDECK_SEEDS=3000 POOLDECK_NODES=400 POOLDECK_TASKS=10000 POOLDECK_FAULTS=600 \
		scripts/with-postgres cargo nextest run --locked --cargo-profile long --profile long
	$(ENV) cargo build --locked --all-targets
	$(ENV) POOLDECK_SEQUENCES=100 POOLDECK_TURNS=50 POOLDECK_MANIFESTS=4000 POOLDECK_FLEETS=1000 \
		POOLDECK_GUARDED=600 POOLDECK_KILLS=100 scripts/with-postgres playwright test --config e2e \
		api/applying api/fit api/guard-oracle api/pools api/schema faults/kills

test-browsers: setup-test backend/dist/index.html
	@scripts/setup browsers
	$(ENV) cargo build --locked
	$(ENV) POOLDECK_BROWSERS=1 playwright test --config e2e browsers/

test-trace: backend/dist/index.html
	@test -f "$(TRACE)" || { echo "Name the trace: make test-trace TRACE=fault_trace.json" >&2; exit 2; }
	$(ENV) POOLDECK_FAULT_TRACE="$(abspath $(TRACE))" cargo test --locked record::trace -- --nocapture

bench: setup-test build
	$(ENV) cargo build --locked --bin pooldeck-sandbox
	$(ENV) POOLDECK_BINARY=target/release/pooldeck tsx e2e/bench/main.ts $(PART)

dev: backend/dist/index.html
	scripts/dev

fuzz: backend/dist/index.html
	scripts/fuzz

dist: build
	scripts/dist

crates: backend/dist/index.html
	$(ENV) cargo package --locked --allow-dirty --no-verify -p pooldeck-shared -p pooldeck-sandbox -p pooldeck

test-install: setup-test dist crates
	scripts/test-install

screenshot: setup-test backend/dist/index.html
	$(ENV) cargo build --locked && tsx e2e/screenshot.ts

backend/dist/index.html: $(FRONTEND_SOURCES) | setup
	scripts/build-frontend

setup:
	@scripts/setup

setup-test: setup
	@scripts/setup test
