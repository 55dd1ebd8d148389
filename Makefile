PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-node record-node lint faults bench charts types reference

$(BIN)/kubewright: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q -x templates src
	touch $@

demo: $(BIN)/kubewright
	$(BIN)/kubewright up -f examples/shop --project demo -n demo --sandbox --yes

test: $(BIN)/kubewright
	PYTHONPATH=tests $(BIN)/python -m support.pulumi python
	$(BIN)/pytest --numprocesses 4 --dist loadfile -m "not slow"

test-slow: $(BIN)/kubewright
	$(BIN)/pytest --numprocesses 4 --dist loadfile -m slow

test-node: $(BIN)/kubewright
	$(BIN)/pip install --quiet --constraint constraints.txt kopf
	PYTHONPATH=tests $(BIN)/python -m real_node.harness $(BIN)/pytest tests/real_node $(ARGS)

record-node: $(BIN)/kubewright
	PYTHONPATH=tests $(BIN)/python -m real_node.harness $(BIN)/python -m real_node.record $(ARGS)

faults: $(BIN)/kubewright
	$(BIN)/pytest tests/faults --whole --kill-points 200 --capture=no $(ARGS)

bench: $(BIN)/kubewright
	$(BIN)/python -m bench $(ARGS)

charts: $(BIN)/kubewright
	$(BIN)/python -m scripts.compare_with_helm $(CHARTS) $(ARGS)

types: $(BIN)/kubewright
	$(BIN)/python -m scripts.regenerate_types
	$(BIN)/python -m scripts.regenerate_gke_types

reference: $(BIN)/kubewright
	$(BIN)/python -m scripts.generate_reference

lint: $(BIN)/kubewright
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
