# The browser client and the page. Only their checks need Node: the binary embeds the sources.

$(BUILD)/server/http/web_page.o: $(wildcard web/page/* web/src/*)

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
