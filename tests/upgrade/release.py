"""Reads one release's fixtures, and sets up the databases and servers that they describe.

record.py uses this with the released binary, and the tests use it with the current one.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from support import keysetd
from support.databases import Database
from support.keysetd import Keysetd, bearer, mint
from support.openfga import OpenFGA
from support.programs import wait_for
from support.provider import Provider, key, self_signed
from support.redis import Redis

COMMIT = "3980f7d"
FIXTURES = Path(__file__).with_name(COMMIT)
BISHENG_CONFIG = FIXTURES / "bisheng/bisheng.yaml"

# The recorded cursors are sealed with this secret.
SECRET = "the upgrade fixtures are sealed with this secret"


def read_json_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def run_script(database: Database, script: str) -> None:
    for statement in script.split(";\n"):
        if any(line and not line.startswith("--") for line in statement.splitlines()):
            database.execute(statement)


def declared_environment(database: Database) -> dict:
    return {
        # Without this option, the driver that stands in for DM8's reports booleans as text.
        "DATABASE_URL": database.url + "&BoolsAsChar=0" * (database.kind == "dm8"),
        "CURSOR_KEY": SECRET,
        "JWT_SECRET": SECRET,
        "MODEL_PATH": FIXTURES / "declared/model.json",
        "TUPLES_PATH": FIXTURES / "declared/tuples.jsonl",
    }


def bisheng_environment(database: Database) -> dict:
    """There is no cursor key here, so the JWT secret seals the cursors."""
    return {
        "KEYSETD_LISTEN": "127.0.0.1:0",
        "KEYSETD_DATABASE_URL": database.url,
        "KEYSETD_JWT_SECRET": SECRET,
        "KEYSETD_MODEL_FILE": FIXTURES / "bisheng/model.json",
        "KEYSETD_TUPLES_FILE": FIXTURES / "bisheng/tuples.jsonl",
    }


def migrate(database: Database, *arguments: str) -> str:
    # Postgres, which stands in for DM8, does not know DM8's ONLINE.
    blocking = ["--blocking"] * (database.kind == "dm8")
    options = {"config": BISHENG_CONFIG, "env": bisheng_environment(database)}
    return keysetd.run("migrate", *arguments, *blocking, **options).stdout


def load_bisheng(database: Database) -> None:
    run_script(database, (FIXTURES / database.kind / "migrate.sql").read_text())
    for row in read_json_lines(FIXTURES / "bisheng/rows.jsonl"):
        database.insert(row.pop("table"), [row])


def login(claims: dict) -> dict[str, str]:
    """Declared lists read the header, and BiSheng's lists read the cookie."""
    token = mint(secret=SECRET, **claims)
    return bearer(token) | {"Cookie": f"access_token_cookie={token}"}


def get_page(server: Keysetd, request: dict, **query) -> dict:
    return server.get(request["path"], login(request["claims"]), **request["query"] | query).page


def remaining_ids(server: Keysetd, request: dict) -> list:
    """Follows the request's cursor to the end of the list, and returns the ids in list order."""
    ids, cursor = [], request["cursor"]
    while cursor:
        page = get_page(server, request, cursor=cursor, page_size=100)
        found = [row["id"] for row in page["data"]]
        ids = found + ids if request["follow"] == "prev_cursor" else ids + found
        cursor = page[request["follow"]]
    return ids


def start_openfga(stack: ExitStack, folder: Path) -> dict:
    """Starts a server that holds a folder's model and tuples, and returns its variables."""
    server = stack.enter_context(OpenFGA(key="preshared"))
    model = json.loads((folder / "model.json").read_text())
    store = server.store(model, read_json_lines(folder / "tuples.jsonl"), name="upgrade")
    return {
        "KEYSETD_OPENFGA_URL": server.url,
        "KEYSETD_OPENFGA_STORE": "upgrade",
        "KEYSETD_OPENFGA_MODEL": store.model_id,
        "KEYSETD_OPENFGA_API_KEY": "preshared",
    }


def rows_served(config: Path, database: Database, folder: Path) -> list[dict]:
    """Serves one of the files in configurations/, and returns the rows that Ann gets."""
    run_script(database, (FIXTURES / "declared/documents.sql").read_text())
    signer = key("upgrade")
    claims = {"iss": "https://id.example.com/", "aud": "documents", "https://example.com/org": 1}
    headers, query = {
        "jwks": (bearer(signer.sign(**claims)), {}),
        "proxy": ({"X-User": "ann"}, {}),
        "public-key": (bearer(signer.sign(**claims)), {}),
        "shared-secret": (
            {"Cookie": f"session={mint('ann', SECRET, **claims)}"},
            {"ids": [1, 2, 3, 4, 5, 6], "q": "plan", "mine": "true", "budget": "11.5"},
        ),
    }[config.stem]
    environment = declared_environment(database) | {"JWT_KEY_FILE": folder / "key.pem"}
    environment["JWT_KEY_FILE"].write_text(signer.pem)
    with ExitStack() as stack:
        if config.stem == "jwks":
            certificate = self_signed(folder / "certificate.pem", "IP:127.0.0.1")
            provider = stack.enter_context(Provider(signer.jwk(), certificate=certificate))
            environment |= {"JWKS_URL": provider.url, "CA_PATH": certificate}
            environment |= start_openfga(stack, FIXTURES / "declared")
            # This is the changelog's upgrade step for `jwks_url`.
            text = config.read_text().replace("  jwt:\n", f"  jwt:\n    issuer: {claims['iss']}\n")
            config = folder / config.name
            config.write_text(text)
        server = stack.enter_context(ready(config, environment))
        return server.walk("/projects/7/documents", headers, **query)


def bisheng_rows_served(database: Database) -> list[dict]:
    """Serves bisheng.yaml on real servers with its optional variables set, as an ordinary user."""
    load_bisheng(database)
    with ExitStack() as stack:
        environment = bisheng_environment(database) | start_openfga(stack, FIXTURES / "bisheng")
        del environment["KEYSETD_MODEL_FILE"], environment["KEYSETD_TUPLES_FILE"]
        environment |= {
            "KEYSETD_CURSOR_KEY": "n" * 32,
            "KEYSETD_OLD_CURSOR_KEY": "o" * 32,
            "KEYSETD_CORS_ORIGIN": "https://app.example.com",
            "KEYSETD_JWT_ISSUER": "other",
            "KEYSETD_ALLOW_WEAK_JWT_SECRET": "true",
            "KEYSETD_MAX_STALENESS": "1s",
            "KEYSETD_REDIS_URL": f"redis://127.0.0.1:{stack.enter_context(Redis()).port}",
            "KEYSETD_ADMIN_SCOPE_TTL": "1h",
            "KEYSETD_MINIO_HOST": "127.0.0.1:9000",
            "KEYSETD_MINIO_ACCESS_KEY": "access",
            "KEYSETD_MINIO_SECRET_KEY": "secret",
            "KEYSETD_MINIO_BUCKET": "images",
            "KEYSETD_MINIO_REGION": "eu-west-1",
        }
        server = stack.enter_context(ready(BISHENG_CONFIG, environment))
        headers = login(bisheng_claims(2) | {"iss": "other"})
        # A grant that was written a moment ago is held until its binding could have arrived.
        wait_for(lambda: server.get("/api/v1/knowledge", headers).page["data"], "the grants")
        return server.walk("/api/v1/knowledge", headers, page_size=2)


def bisheng_claims(user: int) -> dict:
    subject = {"user_id": user, "tenant_id": 1, "token_version": 0}
    return {"sub": json.dumps(subject), "iss": "bisheng"}


@contextmanager
def ready(config: Path, environment: dict) -> Iterator[Keysetd]:
    with Keysetd(config, environment) as server:
        wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")
        yield server


def init_rows_served(config_text: str, database: Database, folder: Path) -> dict[str, list]:
    """Serves what `init` printed for the table `note`, and returns its rows in each sort."""
    config = folder / "init.yaml"
    config.write_text(config_text.replace("127.0.0.1:8080", "127.0.0.1:0"))
    sorts = yaml.safe_load(config_text)["lists"][0].get("sorts", [None])
    with Keysetd(config, declared_environment(database)) as server:
        return {sort or "key": server.walk("/note", sort=sort, page_size=2) for sort in sorts}
