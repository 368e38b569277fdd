# make fuzz   runs each fuzzer in this folder under ASan and UBSan, from its seeds and from what
#             earlier runs found. An input that fails is left in build/fuzz.

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_FLAGS ?= -max_total_time=60
FUZZ_BUILD ?= build/fuzz
FUZZ_WORK ?= $(FUZZ_BUILD)/work

.PHONY: fuzz fuzzers

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libkeysetd.a
	@$(LINK) -fsanitize=fuzzer

fuzzers:
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(FUZZ_BUILD) CC=clang HARDENING=-fPIE \
	    CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link $(FUZZ_CFLAGS)' \
	    $(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz/%)

fuzz: fuzzers
	@set -e; n=0; for name in $(FUZZERS); do \
	    echo "  FUZZ  $$name"; \
	    mkdir -p $(FUZZ_WORK)/$$name $(FUZZ_WORK)/scratch; \
	    while read -r seed; do printf "$$seed" >$(FUZZ_WORK)/$$name/seed-$$((n += 1)); \
	    done <tests/fuzz/$$name.seeds; \
	    TMPDIR=$(FUZZ_WORK)/scratch G_SLICE=always-malloc G_DEBUG=fatal-criticals \
	        $(FUZZ_BUILD)/tests/fuzz/$$name $(FUZZ_WORK)/$$name -timeout=20 -rss_limit_mb=1024 \
	        -artifact_prefix=$(FUZZ_BUILD)/$$name- $(FUZZ_FLAGS); \
	    rm -r $(FUZZ_WORK)/scratch; \
	done
