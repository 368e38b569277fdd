"""A list under Postgres's policies, against a bare server that takes the same role."""

import json
import uuid

from bench.declared import PATH
from bench.load import Contender, Request, compare, race
from bench.rivals import CORES, after, checked
from bench.stage import DOCUMENTS, PEERS, Stage, contender, positions
from support.keysetd import EXPIRY, bearer, mint

OWNERS = 10
SUB = "(current_setting('request.jwt.claims', true)::json ->> 'sub')::uuid"


def row_security(stage: Stage) -> None:
    """Pages under a policy on the owner, against a bare server with the same role and query."""
    database = stage.documents("postgres")
    database.execute(f"""
        CREATE ROLE authenticated;
        ALTER TABLE document ADD owner UUID NOT NULL
            GENERATED ALWAYS AS (lpad((id % {OWNERS})::text, 32, '0')::uuid) STORED;
        DROP INDEX recent;
        CREATE INDEX recent ON document (owner, updated_at, id);
        GRANT SELECT ON document TO authenticated;
        ALTER TABLE document ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON document USING (owner = (SELECT {SUB}));
    """)
    stage.settle(database, "document")
    settings = DOCUMENTS | {"permission": {"row_security": {"role": "authenticated"}}}
    server = stage.declared(database, [settings])

    ours, theirs = [], []
    for owner in range(OWNERS):
        claims = {"sub": str(uuid.UUID(int=owner)), "role": "authenticated", "exp": EXPIRY}
        for request, row in positions(server, PATH, bearer(mint(**claims)), 20, 100):
            ours.append(request)
            theirs.append(Request.get("/", claims=json.dumps(claims), **after(row)))
    keysetd = contender("keysetd", server, ours, database)

    tried = []
    for threads in (CORES, 2 * CORES, 4 * CORES):
        source = ["postgres", database.url, "authenticated"]
        url, pid = stage.peer(lambda port, n=threads, s=source: [PEERS / "bare", port, n, *s])
        tried.append(checked(Contender("bare", url, pid, theirs, keysetd.backends), keysetd))
    bare = max(tried, key=lambda each: each.run(1) and each.run(2)["rate"])
    race("Row-level security", [keysetd, bare])
    compare(keysetd, bare, "0.80")
