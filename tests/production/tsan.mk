# make tsan   runs the tests that use many threads under ThreadSanitizer.

TSAN_TESTS ?= tests/production --ignore=tests/production/test_builds.py -k 'not cap_on_memory'

.PHONY: tsan tsan-binary

tsan-binary:
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=build/tsan HARDENING=-fPIE \
	    CFLAGS='-O1 -g1 -fsanitize=thread' all

tsan: tsan-binary $(VENV)/installed
	KEYSETD_BINARY=build/tsan/keysetd TSAN_OPTIONS=suppressions=tests/production/tsan.suppressions \
	    $(VENV)/bin/pytest $(TSAN_TESTS)
