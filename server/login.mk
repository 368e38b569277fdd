# OpenSSL checks the signatures of tokens.
PACKAGES += libcrypto
