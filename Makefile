VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := $(CURDIR)/.venv/bin
PYTEST := "$(BIN)/pytest" -n 2 --dist worksteal
export PATH := $(BIN):$(PATH)

.PHONY: install demo check test test-all lint bench lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet uv
	"$(BIN)/uv" pip install --quiet --python .venv --compile-bytecode -r requirements.lock -e .
	@# A bare `mlflow ui` never imports Earmark, which turns MLflow's telemetry off for itself.
	echo 'export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=' >> "$(BIN)/activate"
	touch $@

demo: install
	"$(BIN)/earmark" data use demo --keep-own-data
	"$(BIN)/dvc" repro
	"$(BIN)/earmark" promote cnn acnn cnn_plus acnn_plus
	"$(BIN)/earmark" submit
	"$(BIN)/earmark" compare

check: install
	$(PYTEST) tests/unit

test: check
	$(PYTEST) tests/integration

test-all: test
	$(PYTEST) tests/e2e

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: install
	"$(BIN)/uv" pip install --quiet --python .venv -c requirements.lock -e ".[bench]"
	"$(BIN)/python" -m benchmarks $(ARGS)

lock: install
	"$(BIN)/uv" pip compile --quiet --upgrade --universal --python-version $(VERSION) \
		--no-header --no-annotate --extra dev --extra dask --extra s3 pyproject.toml -o requirements.lock
