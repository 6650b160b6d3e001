SHELL := bash
BIN := .venv/bin
INSTALLER ?= $(BIN)/python -m pip install --prefer-binary
INSTALL := $(INSTALLER) --quiet -c constraints.txt
SHEBANG := \#!
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

ifdef ROS_DISTRO
  # ROS 2's own packages are built against the system's NumPy and pytest, so those stay as they are.
  # They are also built for one Python, which need not be the first on the PATH.
  PYTHON ?= $(or $(shell sed -n '1s/^$(SHEBANG)//p' "$$(command -v ros2)"),python3)
  FLAVOUR := ros
  VENV_OPTIONS := --system-site-packages
  KEEP := $(BIN)/python -m pip list --format=freeze | grep -iE '^(numpy|pytest)=='
  BUILD := build
  WITH_PACKAGE := source install/setup.bash &&
else
  # The newest Python that the standalone wheels are built for, if it is here.
  PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
  FLAVOUR := standalone
  ROS_EXTRA := standalone,
  KEEP := true
endif

PYTEST := $(WITH_PACKAGE) $(BIN)/python -P -m pytest
# In the order of their names. By their counts of tests, the longest files would come last, with one worker idle.
BY_FILE := --dist=loadfile --no-loadscope-reorder
# These have no deadlines on the real clock, so they may fill the cores. The others follow, and mostly wait.
UNTIMED := $(addprefix test/,agents analysis cli commissioning control controllers/test_own_agents.py \
  envs/test_gymnasium.py envs/test_vector.py experiments graph/test_launch_planning.py graph/test_node_start.py \
  graph/test_rviz_view.py hardware identification install nodes/test_priority.py nodes/test_replay_commands.py \
  released reports rigs view/test_sources.py)

.PHONY: demo venv build test lint test-untimed bench

demo: .venv/with-core
	$(BIN)/cvrl run --rig acrobot --agent qdot

# All that a workspace needs before `colcon build` and `colcon test`.
venv: .venv/with-test

# With the venv's Python, the executables need not start twice.
build: venv
	$(BIN)/python -m colcon build

test: .venv/with-test $(BUILD)
	$(MAKE) --no-print-directory --jobs=2 lint test-untimed
	$(PYTEST) --numprocesses=2 $(BY_FILE) $(UNTIMED:%=--ignore=%)

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-untimed: .venv/with-test
	export OMP_NUM_THREADS=1 && $(PYTEST) --numprocesses=logical --maxprocesses=4 $(BY_FILE) $(UNTIMED)

bench: .venv/with-bench $(BUILD)
	$(WITH_PACKAGE) $(BIN)/python -m benchmarks

# The standalone wheels must never meet a sourced ROS 2, so a change of flavour starts afresh.
.venv/is-$(FLAVOUR):
	$(PYTHON) -m venv $(if $(wildcard .venv/is-*),--clear) $(VENV_OPTIONS) .venv
	{ $(KEEP) || true; } > $@

# PyPI's torch brings several GB of CUDA, so PyTorch's CPU index is asked first, and for nothing else.
.venv/has-torch: .venv/is-$(FLAVOUR)
	$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch || echo "$(TORCH_INDEX) gave no torch, so it comes from PyPI."
	touch $@

.venv/with-dqn .venv/with-test .venv/with-bench: .venv/has-torch

EXTRAS_core := $(ROS_EXTRA:%,=[%])
EXTRAS_dqn := [$(ROS_EXTRA)dqn]
EXTRAS_test := [$(ROS_EXTRA)cluster,dqn,test]
EXTRAS_bench := [$(ROS_EXTRA)dqn,bench]

.venv/with-%: .venv/is-$(FLAVOUR) setup.py constraints.txt
	$(INSTALL) -c .venv/is-$(FLAVOUR) -e '.$(EXTRAS_$*)'
	$(BIN)/python -m compileall -q cvrl_ros
	touch $@
