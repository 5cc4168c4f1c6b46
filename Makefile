SHELL := bash
# The recipes read these from the environment, so that no file name becomes shell code.
override INPUT := $(value INPUT)
override PICTURES := $(value PICTURES)
override DATA := $(value DATA)
MODEL ?= lite
export INPUT PICTURES DATA MODEL

# Two test files at a time with one thread each is much faster than one with two.
SIDE_BY_SIDE := OMP_NUM_THREADS=1 PYTEST_ADDOPTS='-p xdist.plugin -n 2 --dist loadfile'

.PHONY: setup demo lint test gpu-check clean

setup:
	@scripts/setup.sh

demo: setup
	@. .ros/env.sh && .ros/install/pansr_ros/lib/pansr_ros/pansr_demo --model "$$MODEL" -- $${INPUT:+"$${INPUT/#\~\//$$HOME/}"}

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

test: lint
	. .ros/env.sh && cd .ros && $(SIDE_BY_SIDE) python -m colcon test --base-paths src .. --packages-select pansr_ros \
		--return-code-on-test-failure --event-handlers console_direct+

gpu-check: setup
	scripts/check_gpu.sh

clean:
	rm -rf .venv .ros
