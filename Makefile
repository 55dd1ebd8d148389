PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint faults bench

$(BIN)/kubewright: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(BIN)/kubewright
	$(BIN)/kubewright up -f examples/shop --project shop -n shop --sandbox --yes

test: $(BIN)/kubewright
	$(BIN)/pytest

lint: $(BIN)/kubewright
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
