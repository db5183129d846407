PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint

run: .venv/.base
	$(BIN)/python -m sgg_keras.tune spatial_two_objects

# Two processes of one thread each use two cores better than TensorFlow's own threads do.
test: .venv/.dev
	TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -e '.[detector,demo,dev]'
	touch $@
