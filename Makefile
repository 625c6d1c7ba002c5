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
	$(ENV) POOLDECK_CASES=20000 cargo test --locked -p pooldeck-sandbox
	$(ENV) POOLDECK_SEEDS=3000 cargo test --locked attempts::simulation -- --nocapture
	$(ENV) POOLDECK_NODES=400 cargo test --locked tasks::fleet -- --nocapture
	$(ENV) POOLDECK_TASKS=10000 cargo test --locked tasks::simulation -- --nocapture
	$(ENV) POOLDECK_FAULTS=600 cargo test --locked record::trace -- --nocapture
	$(ENV) cargo build --locked --all-targets
	$(ENV) POOLDECK_SEQUENCES=100 POOLDECK_TURNS=50 playwright test --config e2e api/applying api/pools
	$(ENV) POOLDECK_MANIFESTS=4000 playwright test --config e2e api/schema
	$(ENV) POOLDECK_FLEETS=1000 playwright test --config e2e api/fit
	$(ENV) POOLDECK_GUARDED=600 playwright test --config e2e api/guard-oracle
	$(ENV) POOLDECK_KILLS=100 playwright test --config e2e faults/kills.spec.ts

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
