# The long form of "no wrong line": every table, shape of hash and noise, over SEEDS seeds.

SEEDS ?= 10

.PHONY: ordeal

ordeal: tools
	SFKIT_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/support/ordeal.py $(SEEDS)
