"""A server's settings for one list of documents that OpenFGA protects."""

from collections.abc import Iterable

from support.databases import Database
from support.keysetd import JWT_SECRET, bearer, mint

ANN = bearer(mint("ann"))


def configuration(database: Database, ids: Iterable[int], openfga: dict) -> dict:
    """Create the table, with a row for each id."""
    database.execute("CREATE TABLE doc (id INTEGER PRIMARY KEY)")
    database.insert("doc", ({"id": id} for id in ids))
    documents = {"name": "docs", "from": "doc", "key": "id", "fields": ["id"], "page_size": 1000}
    return {
        "database": database.url,
        "auth": {"jwt": {"secret": JWT_SECRET}},
        "openfga": openfga,
        "lists": [documents | {"permission": {"type": "doc", "relation": "viewer"}}],
    }
