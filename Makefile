# make        builds build/keysetd
# make run    installs what is missing and starts the demo
# make test   installs what is missing and runs every check

VERSION := 0.1.0
BUILD ?= build
JOBS := $(shell nproc)

PACKAGES := glib-2.0 jansson jose libcurl libmariadb libmicrohttpd libpq libsodium odbc \
            sqlite3 yaml-0.1 hiredis zlib libcrypto

CFLAGS ?= -O2 -g -fno-plt -flto=auto
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
KS_CPPFLAGS = -std=c17 -I. -D_GNU_SOURCE -DKS_VERSION='"$(VERSION)"' \
              $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
# libcsv has no file for pkg-config.
KS_LIBS = $(shell pkg-config --libs $(PACKAGES)) -lcsv -pthread -lm
HARDENING := -fPIE -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

FOLDERS := server api db util config migrations
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
LIBRARY := $(patsubst %.c,$(BUILD)/%.o,$(filter-out server/main.c,$(SOURCES)))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
C_FILES := $(SOURCES) $(wildcard tests/*/*.c)
HEADERS := $(sort $(shell find $(FOLDERS) -name '*.h') $(wildcard tests/*/*.h))
VENV := build/venv
llvm = $(shell command -v $(1)-14 || echo $(1))

.PHONY: all run test programs sanitized lint format clean
.SECONDARY:

all: $(BUILD)/keysetd

COMPILE = $(CC) $(KS_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE)

# The compiler does not report the files that KS_EMBED builds in, so they are listed here.
$(BUILD)/migrations/bisheng/migrations.o: $(wildcard migrations/bisheng/*.sql)
$(BUILD)/api/bisheng/describe.o: api/bisheng/openapi.json
$(BUILD)/api/bisheng/demo/demo.o: api/bisheng/demo/data.sql api/bisheng/demo/model.json
$(BUILD)/api/declared/demo/demo.o: $(addprefix api/declared/demo/,data.sql documents.yaml documents.fga)

$(BUILD)/libkeysetd.a: $(LIBRARY)
	@rm -f $@ && $(AR) rcs $@ $^

LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) $^ $(KS_LIBS) -o $@

$(BUILD)/keysetd: $(BUILD)/server/main.o $(BUILD)/libkeysetd.a
	@echo "  LD  $@"
	@$(LINK)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libkeysetd.a
	@$(LINK)

programs: $(BUILD)/keysetd $(TEST_PROGRAMS)

run:
	@.ci/install build
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(BUILD)/keysetd demo

test:
	@.ci/install test
	@$(MAKE) --no-print-directory -j$(JOBS) lint sanitized
	$(VENV)/bin/pytest $(PYTEST_FLAGS)

sanitized:
	@$(MAKE) --no-print-directory BUILD=build/asan HARDENING=-fPIE \
	    CFLAGS='$(SANITIZE) -Werror' programs

$(VENV)/installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

lint: $(C_FILES:%.c=build/tidy/%.ok) $(VENV)/installed
	@$(call llvm,clang-format) --dry-run --Werror $(C_FILES) $(HEADERS)
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/ruff check --quiet

build/tidy/%.ok: %.c $(HEADERS) .clang-tidy
	@mkdir -p $(@D)
	@echo "  TIDY  $<"
	@$(call llvm,clang-tidy) --quiet $< -- $(KS_CPPFLAGS) $(WARNINGS) -fno-caret-diagnostics
	@touch $@

format: $(VENV)/installed
	@$(call llvm,clang-format) -i $(C_FILES) $(HEADERS)
	$(VENV)/bin/ruff format --quiet

clean:
	rm -rf build

include $(wildcard */*.mk tests/*/*.mk)
-include $(C_FILES:%.c=$(BUILD)/%.d)
