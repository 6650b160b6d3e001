PYTHON ?= python3
SHELL := bash
BIN := .venv/bin

ifdef ROS_DISTRO
  # ROS 2's own packages are built against the system's NumPy and pytest, so those stay as they are.
  FLAVOUR := ros
  VENV_OPTIONS := --system-site-packages
  KEEP := $(BIN)/python -m pip list --format=freeze | grep -iE '^(numpy|pytest)=='
  BUILD := build
  WITH_PACKAGE := source install/setup.bash &&
else
  FLAVOUR := standalone
  ROS_EXTRA := standalone,
  KEEP := true
endif

.PHONY: demo build test bench

demo: .venv/with-core
	$(BIN)/cvrl run --rig acrobot --agent qdot

# Entry points use the Python that ran colcon, so it must be the venv's.
build: .venv/with-core
	$(BIN)/python -m colcon build

test: .venv/with-test $(BUILD)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m compileall -q cvrl_ros  # the tests start it in many processes
	$(WITH_PACKAGE) $(BIN)/python -P -m pytest

bench: .venv/with-bench
	$(BIN)/python -m benchmarks

# The standalone wheels must never meet a sourced ROS 2, so a change of flavour starts afresh.
.venv/is-$(FLAVOUR):
	$(PYTHON) -m venv $(if $(wildcard .venv/is-*),--clear) $(VENV_OPTIONS) .venv
	{ $(KEEP) || true; } > $@

EXTRAS_core := $(ROS_EXTRA:%,=[%])
EXTRAS_test := [$(ROS_EXTRA)cluster,dqn,test]
EXTRAS_bench := [$(ROS_EXTRA)dqn,bench]

.venv/with-%: .venv/is-$(FLAVOUR) setup.py constraints.txt
	$(BIN)/python -m pip install --quiet -c constraints.txt -c $< -e '.$(EXTRAS_$*)'
	touch $@
