# The browser client and the page. Only their checks need Node: the binary embeds the sources.

# The page does not use React, so the React hook is left out.
WEB_FILES := $(filter-out web/src/react.js, \
                 $(sort $(wildcard $(addprefix web/page/*.,html css js svg) web/src/*.js)))
WEB_TABLE := $(BUILD)/server/http/web_files
web_symbol = ks_$(subst -,_,$(subst .,_,$(subst /,_,$(1))))

# The folders are prerequisites so that removing a file also rebuilds the table.
$(WEB_TABLE).c: $(WEB_FILES) web/page web/src web/web.mk
	@mkdir -p $(@D)
	@printf '%s\n' '#include "server/http/web_files.h"' '#include "util/embed.h"' \
	    $(foreach file,$(WEB_FILES),'KS_EMBED($(call web_symbol,$(file)), "$(file)");') \
	    'const ks_web_file ks_web_files[] = {' \
	    $(foreach file,$(WEB_FILES),'    {"/$(file)", $(call web_symbol,$(file))},') \
	    '    {0},' '};' >$@

$(WEB_TABLE).o: $(WEB_TABLE).c server/http/web_files.h util/embed.h
	@$(COMPILE)

$(BUILD)/libkeysetd.a: $(WEB_TABLE).o

WEB_MODULES := web/node_modules/.package-lock.json
WEB_BIN := web/node_modules/.bin
WEB_SCRIPTS := web tests/web
PRETTIER := $(WEB_BIN)/prettier --log-level warn --config web/package.json \
            --ignore-path web/.prettierignore $(WEB_SCRIPTS)

.PHONY: web-lint web-format
lint: web-lint
format: web-format

$(WEB_MODULES): web/package.json web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# web/types is made from the JSDoc and committed, so that installing the package builds nothing.
web-lint: $(WEB_MODULES)
	$(PRETTIER) --check
	$(WEB_BIN)/eslint --config web/eslint.config.js --max-warnings 0 $(WEB_SCRIPTS)
	@rm -rf build/web
	$(WEB_BIN)/tsc --project web --outDir build/web
	@diff -ru web/types build/web/src || { echo "web/types is stale: run make format"; exit 1; }

web-format: $(WEB_MODULES)
	$(PRETTIER) --write
	@rm -rf build/web
	$(WEB_BIN)/tsc --project web --outDir build/web
	@rm -rf web/types && cp -r build/web/src web/types
