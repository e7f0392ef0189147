VERSION := $(strip $(shell cat .python-version))
PYTHON = python$(VERSION)
BIN := .venv/bin
# The pinned lists are complete, so nothing is resolved. --system-certs lets uv through a company's proxy, as pip goes.
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --no-deps
INSTALL += --build-constraints requirements/dev.txt

version_of = $(shell $(1) -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)

.PHONY: demo test lint lint-python lint-page pins check-wheel

demo: .venv/predict.installed
	$(BIN)/tumordet demo

test: .venv/dev.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: lint-python lint-page

lint-python: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	mkdir -p .typing && ln -sfn .. .typing/tumordet
	$(BIN)/mypy

lint-page:
	npm ci --no-audit --no-fund
	npm run lint

# Pin the latest release of every library, and raise the lower bounds in pyproject.toml to match.
pins: $(BIN)/uv
	$(BIN)/python requirements/refresh.py

# Run the demo from a wheel, outside the checkout, in an environment without torch.
check-wheel: $(BIN)/uv
	bash .ci/check-wheel

.venv/%.installed: requirements/%.txt pyproject.toml $(BIN)/uv
	$(INSTALL) --requirements $< --editable .
	touch $@

# A .venv that is missing, broken or from another version of Python is made anew.
ifneq ($(call version_of,$(BIN)/python),$(VERSION))
ifneq ($(call version_of,$(PYTHON)),$(VERSION))
$(error Install Python $(VERSION), so that `python$(VERSION)` runs, or give its path as `make PYTHON=...`)
endif
.PHONY: $(BIN)/uv
CREATE := $(PYTHON) -m venv --clear .venv
else
CREATE := $(BIN)/python -m ensurepip >/dev/null
endif

$(BIN)/uv:
	$(CREATE)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements/dev.txt uv
