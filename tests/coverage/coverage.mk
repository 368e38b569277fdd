# make coverage   runs the tests on a build that counts the lines it executes. It prints the line
#                 coverage of each folder, and lists the lines that never ran in a report.

COVERAGE_BUILD := build/coverage
# The tests left out here make builds of their own, which count nothing.
COVERAGE_TESTS ?= tests --ignore=tests/production/test_builds.py \
                  --ignore=tests/production/test_package.py
GCOV ?= gcov

.PHONY: coverage

# The report is printed even when a test fails, and then make fails too.
coverage: $(VENV)/installed
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(COVERAGE_BUILD) HARDENING=-fPIE \
	    CFLAGS='-O0 --coverage -fprofile-update=atomic' programs
	@find $(COVERAGE_BUILD) -name '*.gcda' -delete
	@KEYSETD_BINARY=$(COVERAGE_BUILD)/keysetd $(VENV)/bin/pytest $(COVERAGE_TESTS); status=$$?; \
	$(VENV)/bin/python tests/coverage/report.py $(GCOV) $(COVERAGE_BUILD)/uncovered.txt \
	    $(SOURCES:%.c=$(COVERAGE_BUILD)/%.o) && exit $$status
