# OpenSSL checks public keys, and turns JWKs into PEM for libjwt.
PACKAGES += libcrypto
