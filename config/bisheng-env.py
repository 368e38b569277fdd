"""Prints keysetd's environment, as a compose env_file. Run it in BiSheng's backend container:

    docker exec -i -e DB_USER -e DB_PASSWORD bisheng-backend python - < bisheng-env.py > keysetd.env

DB_USER and DB_PASSWORD name keysetd's own database account. Without them it gets BiSheng's.

BiSheng's settings do not say where OpenFGA keeps its tables. The stock place is assumed: database
`openfga` on BiSheng's MySQL. For another, pass its URL as KEYSETD_OPENFGA_DATASTORE. Pass that
variable empty to leave it out.
"""

import hashlib
import os
import re
import secrets
import sys
from typing import Any
from urllib.parse import quote, unquote, urlsplit

PUBLISHED_SECRET_SHA256 = "812241a502c9a954d03ecb7e15ce252307b29978ac628d775117f74a438ca4f5"

WEAK_SECRET = """\
BiSheng's JWT secret is {}, so others can sign an admin's token.
keysetd will not start until you set a new jwt_secret in BiSheng's config.yaml, which logs everyone
out, and run this again; or accept the risk with KEYSETD_ALLOW_WEAK_JWT_SECRET=true."""

OTHER_REDIS = """\
keysetd reads only a single Redis without TLS, so KEYSETD_REDIS_URL is left out and it will not see
the tenant that an admin switches to. If admins do switch, set it to an address that always leads
to the primary, or comment out the two /knowledge lines in keysetd.nginx."""

OTHER_DATABASE = """\
BiSheng's database is not MySQL, so KEYSETD_OPENFGA_DATASTORE is left out and keysetd may start
slowly. Set it to a read-only URL of OpenFGA's own MySQL or Postgres database."""


def encoded(url: str, account: tuple[str, str] | None = None) -> str:
    """The URL with its own account or another, escaped. BiSheng's may be only partly so."""
    scheme, _, rest = url.partition("://")
    login, _, place = rest.rpartition("@")
    parts = account or [unquote(part) for part in login.split(":", 1)]
    login = ":".join(quote(part, safe="") for part in parts)
    return f"{scheme}://{login}@{place}" if login else url


def quoted(value: str) -> str:
    if re.fullmatch(r"[\w%+,./:=?@-]*", value, re.ASCII):
        return value
    if not re.search(r"['\\]", value):
        return f"'{value}'"
    return '"' + re.sub(r'["$\\]', r"\\\g<0>", value) + '"'


def datastore(database_url: str) -> str:
    """The URL of OpenFGA's database, given that of BiSheng's with its account escaped."""
    if (given := os.environ.get("KEYSETD_OPENFGA_DATASTORE")) is not None:
        return given
    if not database_url.startswith("mysql"):
        print(OTHER_DATABASE, file=sys.stderr)
        return ""
    return urlsplit(database_url)._replace(path="/openfga").geturl()


def variables(settings: Any) -> dict[str, object]:
    openfga, minio, redis = settings.openfga, settings.object_storage.minio, settings.redis_url
    if not openfga.enabled:
        sys.exit("OpenFGA is turned off in BiSheng, and keysetd cannot do without it.")
    account = os.environ.get("DB_USER", ""), os.environ.get("DB_PASSWORD", "")
    if any(account) and not all(account):
        sys.exit("Set both DB_USER and DB_PASSWORD, or neither.")

    if hashlib.sha256(settings.jwt_secret.encode()).hexdigest() == PUBLISHED_SECRET_SHA256:
        print(WEAK_SECRET.format("its published default"), file=sys.stderr)
    elif len(settings.jwt_secret.encode()) < 32:
        print(WEAK_SECRET.format("short enough to guess"), file=sys.stderr)
    is_plain_redis = isinstance(redis, str) and redis.startswith("redis://")
    if not is_plain_redis:
        print(OTHER_REDIS, file=sys.stderr)

    database_url = encoded(settings.database_url, account if all(account) else None)
    return {
        "DATABASE_URL": database_url,
        "JWT_SECRET": settings.jwt_secret,
        "JWT_ISSUER": settings.cookie_conf.jwt_iss,
        "CURSOR_KEY": secrets.token_hex(32),
        "OPENFGA_URL": openfga.api_url,
        "OPENFGA_DATASTORE": datastore(database_url),
        "OPENFGA_STORE": openfga.store_id or openfga.store_name,
        "OPENFGA_MODEL": openfga.model_id,
        "REDIS_URL": is_plain_redis and encoded(redis),
        "ADMIN_SCOPE_TTL": f"{settings.multi_tenant.admin_scope_ttl_seconds}s",
        "MINIO_HOST": re.sub(r":(80|443)$", "", minio.sharepoint),  # Its signer does this too.
        "MINIO_ACCESS_KEY": minio.access_key,
        "MINIO_SECRET_KEY": minio.secret_key,
        "MINIO_BUCKET": minio.public_bucket,
    }


def main() -> None:
    with open(os.dup(1), "w", encoding="utf-8") as output:
        os.dup2(2, 1)  # BiSheng logs to standard output as it is imported.
        from bisheng.common.services.config_service import settings

        for name, value in variables(settings).items():
            if value:
                print(f"KEYSETD_{name}={quoted(str(value))}", file=output)


if __name__ == "__main__":
    main()
