# ONNX Runtime and GDCM have no build for Python 3.15 yet.
PYTHON ?= python$(file < .python-version)
BIN := .venv/bin

# Without cached bytecode, each of the many processes that the tests start would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo setup test lint model benchmark

run: .venv/.serving
	@exec $(BIN)/isthmus serve $(PORT:%=--port %)

demo: setup
	@exec $(BIN)/isthmus demo $(PORT:%=--port %)

setup: .venv/.everything

test: setup
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Stopped half-way, it resumes.
model: setup
	$(if $(DATA),,$(error Name the folder of public data: make model DATA=FOLDER))
	rm -rf build/nodule-data
	$(BIN)/python scripts/assemble_nodule_data.py "$(DATA)" build/nodule-data
	$(BIN)/isthmus train nodule build/nodule-data --from imagenet --version nodule-1 --out build/nodule-1 $(MINUTES:%=--minutes %)

benchmark: .venv/.benchmarks
	$(if $(FRAMES),,$(error Name a folder of 300 ultrasound pictures: make benchmark FRAMES=FOLDER))
	@$(BIN)/python -m benchmarks.speed "$(FRAMES)"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Serving on a CPU needs no torch.
.venv/.serving: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable .
	@touch $@

.venv/.everything: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[test]'
	@touch .venv/.serving $@

.venv/.benchmarks: .venv/.everything
	$(BIN)/pip install --disable-pip-version-check --editable '.[benchmarks]'
	@touch $@
