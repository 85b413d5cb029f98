PYTHON ?= python3
CONTAINER_TOOL ?= docker
IMAGE ?= kueue-py:$(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' kueue/__init__.py)
BIN := .venv/bin

.PHONY: run test lint generate verify bench image

run: .venv/product  ## Start the sandbox. ARGS=--exit-when-done ends it with the example Jobs.
	@exec $(BIN)/kueue sandbox $(ARGS)

test: .venv/tools  ## Run every test.
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/tools  ## Check style, types and the import contracts.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/tools  ## Write the CRDs, the manifests and the reference pages.
	$(BIN)/python -m tools.generate

verify: .venv/tools  ## Fail if a generated file has drifted, or a released API has changed.
	$(BIN)/python -m tools.generate --check
	$(BIN)/python -m tools.schema_check

bench: .venv/tools  ## Run the benchmarks. See docs/performance.md for ARGS.
	$(BIN)/python -m benchmarks $(ARGS)

image:  ## Build the manager's image.
	$(CONTAINER_TOOL) build -t $(IMAGE) .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/tools: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/product
