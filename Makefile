PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/for-demo
	$(BIN)/tolka demo

test: .venv/for-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

.venv/for-test: EXTRAS := [dev]
.venv/for-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@
