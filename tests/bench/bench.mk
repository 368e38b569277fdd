# make bench                            the default parts
# make bench BENCH='public --rounds 1'  see `python -m bench --help`

PEERS := build/bench

.PHONY: bench

bench:
	@.ci/install test
	@command -v wrk >/dev/null || { echo 'make bench needs wrk'; exit 1; }
	@$(MAKE) --no-print-directory -j$(JOBS) all $(PEERS)/bare $(PEERS)/any_sql \
	    $(PEERS)/node_modules $(PEERS)/venv $(VENV)/installed
	PYTHONPATH=tests KEYSETD_BINARY=$(BUILD)/keysetd PATH="$(CURDIR)/build/tools/bin:$$PATH:/usr/sbin" \
	    $(VENV)/bin/python -m bench $(BENCH)

$(PEERS)/bare $(PEERS)/any_sql: $(PEERS)/%: tests/bench/peers/%.c
	@mkdir -p $(@D)
	$(CC) $(KS_CPPFLAGS) -O3 $< $(KS_LIBS) -o $@

C_FILES += tests/bench/peers/bare.c tests/bench/peers/any_sql.c
lint: build/tidy/tests/bench/peers/bare.ok build/tidy/tests/bench/peers/any_sql.ok

# PostGraphile needs Node.js 22.
$(PEERS)/node:
	@mkdir -p $(@D)
	if node -e 'process.exit(+(parseInt(process.versions.node) < 22))'; then ln -s "$$(command -v node)" $@; \
	else micromamba create -y -q -p $(CURDIR)/$@22 -c conda-forge nodejs=22 && ln -s node22/bin/node $@; fi

$(PEERS)/node_modules: | $(PEERS)/node
	npm install --silent --no-fund --no-audit --prefix $(PEERS) postgraphile@5.1.5 jsonwebtoken@9
	@touch $@

$(PEERS)/venv:
	python3 -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check fastapi 'uvicorn[standard]' orjson \
	    'sqlalchemy[asyncio]' sqlakeyset asyncpg openfga-sdk pyjwt || { rm -rf $@; exit 1; }
