# make soak   checks every answer of three replicas for 20 minutes, while data changes and servers fail.

SOAK_MINUTES ?= 20

.PHONY: soak

soak: $(VENV)/installed
	@$(MAKE) --no-print-directory -j$(JOBS) all
	KEYSETD_BINARY=$(BUILD)/keysetd KEYSETD_TEST_MINUTES=$(SOAK_MINUTES) \
	    $(VENV)/bin/pytest -n0 -s tests/soak/test_soak.py
