"""Pages of nearest neighbours from pgvector, exact and approximate."""

import time
from statistics import mean, median

from bench.load import cpu_seconds
from bench.stage import Stage, caller
from declared.setting import model
from routes.calls import post
from support.programs import wait_for

DIMENSIONS, TOPICS, FOLDERS, QUESTIONS = 128, 300, 100, 30
SEES = {"half": range(0, FOLDERS, 2), "1%": [7]}
PERMISSIONS = {
    "folders": {"object": "folder:{folder}", "relation": "viewer"},
    "rows": {"type": "passage", "relation": "viewer"},
}
INDEXES = {
    "HNSW": "hnsw (embedding vector_cosine_ops)",
    "IVFFlat, 100 lists, 10 probes": "ivfflat (embedding vector_cosine_ops) WITH (lists = 100)",
}


def fill(database, rows: int) -> list[str]:
    """The vectors gather around topics, as embeddings do. Returns more of them as questions."""
    noise = f"ARRAY(SELECT random_normal() FROM generate_series(1, {DIMENSIONS} + 0 * n))::vector"
    database.execute(f"""
        CREATE EXTENSION vector;
        SELECT setseed(0);
        CREATE TABLE topic AS SELECT n AS id, {noise} AS centre
            FROM generate_series(0, {TOPICS - 1}) n;
        CREATE TABLE passage (
            id INT PRIMARY KEY, folder INT NOT NULL, embedding vector({DIMENSIONS}) NOT NULL);
        INSERT INTO passage SELECT n, n % {FOLDERS}, centre + {noise}
            FROM generate_series(0, {rows - 1}) n JOIN topic ON id = n / {FOLDERS} * 7 % {TOPICS};
        CREATE INDEX ON passage (folder);
        ALTER DATABASE {database.connection.info.dbname} SET ivfflat.probes = 10;
        SET maintenance_work_mem = '500MB';
    """)
    asked = (
        f"SELECT centre + {noise} FROM (SELECT id AS n, centre FROM topic) t WHERE n < {QUESTIONS}"
    )
    return [vector for (vector,) in database.query(asked)]


def ask(server, database, path: str, user: str, sort: str, questions: list[str]) -> tuple:
    """Returns each first page's ids, the median time, and the mean CPU time of both servers."""
    pids = [server.process.pid, database.server.process.pid]
    pages, times, before = [], [], cpu_seconds(pids)
    for question in questions:
        began = time.monotonic()
        page = post(server, path, {"near": question, "sort": sort}, caller(user)).page
        times.append(time.monotonic() - began)
        assert len(page["data"]) == 20
        pages.append({row["id"] for row in page["data"]})
    return pages, 1000 * median(times), 1000 * (cpu_seconds(pids) - before) / len(questions)


def vectors(stage: Stage) -> None:
    """The 20 nearest of a tenth of --rows, for callers who see half of them and 1%."""
    rows, database = stage.rows // 10, stage.database("newest-postgres")
    questions = fill(database, rows)
    tuples = [(f"user:{u}", "viewer", f"folder:{f}") for u in SEES for f in SEES[u]]
    tuples += [
        (f"user:{u}", "viewer", f"passage:{n}")
        for u in SEES
        for n in range(rows)
        if n % FOLDERS in SEES[u]
    ]
    distance = "embedding <=> :near"
    own = {
        "from": "passage",
        "key": "id",
        "fields": {"id": "id", "distance": distance},
        "filters": {"near": {"required": True}},
        "sorts": {"exact": distance, "approximate": {"terms": distance, "approximate": True}},
    }
    lists = [own | {"name": name, "permission": each} for name, each in PERMISSIONS.items()]
    store = stage.store(model("folder", "passage"), tuples)
    server = stage.declared(database, lists, openfga=store.settings)
    wait_for(lambda: "the index holds" in server.output, "the tuple index", 600)

    print(f"\n## The 20 nearest of {rows:,} vectors of {DIMENSIONS} dimensions\n")
    print(
        "| Index | Grants on | Caller sees | Exact ms | CPU ms | Approximate ms | CPU ms | Recall |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for index, method in INDEXES.items():
        database.execute(f"CREATE INDEX near ON passage USING {method}")
        stage.settle(database, "passage")
        for name in PERMISSIONS:
            for user in SEES:
                ask(server, database, f"/{name}", user, "approximate", questions[:3])
                (exact, *slow), (found, *fast) = (
                    ask(server, database, f"/{name}", user, sort, questions)
                    for sort in own["sorts"]
                )
                recall = mean(len(a & b) / len(a) for a, b in zip(exact, found, strict=True))
                times = " | ".join(f"{each:.1f}" for each in slow + fast)
                print(f"| {index} | {name} | {user} | {times} | {recall:.0%} |", flush=True)
        database.execute("DROP INDEX near")
