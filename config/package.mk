# make install   copies the program, its manual, its configuration and its unit under PREFIX
# make deb       builds build/keysetd_VERSION_ARCH.deb

PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
MAINTAINER ?= keysetd maintainers <keysetd@localhost>

SHARED_FILES := config/bisheng.yaml config/keysetd.nginx config/keysetd.compose.yaml \
                config/keysetd.kubernetes.yaml config/keysetd.alerts.yaml
SHARED_SCRIPTS := $(wildcard config/*.py)
FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
              -e 's|@VERSION@|$(VERSION)|g'
ROOT = $(DESTDIR)$(PREFIX)
ETC = $(DESTDIR)$(SYSCONFDIR)/keysetd

.PHONY: install deb

# An existing configuration is never overwritten.
install: $(BUILD)/keysetd
	install -D -t "$(ROOT)/bin" $<
	install -D -m644 -t "$(ROOT)/share/keysetd" $(SHARED_FILES)
	install -D -t "$(ROOT)/share/keysetd" $(SHARED_SCRIPTS)
	install -D -m644 -t "$(ROOT)/share/doc/keysetd" README.md CHANGELOG.md $(wildcard docs/*.md)
	$(FILL_IN) config/keysetd.1 | install -D -m644 /dev/stdin "$(ROOT)/share/man/man1/keysetd.1"
	$(FILL_IN) config/keysetd.service \
	    | install -D -m644 /dev/stdin "$(ROOT)/lib/systemd/system/keysetd.service"
	test -e "$(ETC)/keysetd.yaml" || install -D -m644 config/bisheng.yaml "$(ETC)/keysetd.yaml"
	test -e "$(ETC)/environment" || install -D -m600 config/environment "$(ETC)/environment"

STAGE = $(BUILD)/deb/debian/keysetd

deb: $(BUILD)/keysetd
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(STAGE) PREFIX=/usr SYSCONFDIR=/etc
	strip $(STAGE)/usr/bin/keysetd
	gzip -9n $(STAGE)/usr/share/man/man1/keysetd.1
	install -d $(STAGE)/DEBIAN
	printf '/etc/keysetd/%s\n' environment keysetd.yaml >$(STAGE)/DEBIAN/conffiles
	sed 's|@MAINTAINER@|$(MAINTAINER)|' config/debian.control >$(BUILD)/deb/debian/control
	printf 'keysetd (%s) stable; urgency=low\n\n  * Release.\n\n -- %s  %s\n' \
	    $(VERSION) '$(MAINTAINER)' "$$(date -R)" >$(BUILD)/deb/debian/changelog
	cd $(BUILD)/deb && dpkg-shlibdeps debian/keysetd/usr/bin/keysetd \
	    && dpkg-gencontrol -Pdebian/keysetd
	dpkg-deb --root-owner-group --build $(STAGE) $(BUILD)
