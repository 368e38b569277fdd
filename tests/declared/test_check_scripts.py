"""The script that `keysetd check` prints runs as it stands, and `check` passes afterwards."""

import os
import random
import re

import pytest

from declared.setting import JWT, configuration
from support.databases import only_on
from support.keysetd import run

EXPLAINED = ("sqlite", "postgres", "mariadb", "mysql")
SEEDS = range(1, 1 + int(os.environ.get("KEYSETD_TEST_SCRIPT_SEEDS", 1)))

TABLE_NAMES = ["doc", "Order", "订单", "two  words", "it's", "a.b", "n" * 58]
COLUMNS = {
    "scope": ("INT NOT NULL", ["project_id", "group", "Project Id", "项目"]),
    "title": ("VARCHAR(30) NOT NULL", ["title", "Title  Text", "t" * 60, "o'clock"]),
    "score": ("INT", ["score", "select", "d.score"]),
    "gone": ("INT", ["deleted_at", "Gone"]),
}
WHERE = [
    "{scope} = :p",
    "{gone} IS NULL",
    "{score} >= :least",
    "({title} = :word OR {score} = 1)",
    "EXISTS (SELECT 1 FROM member m WHERE m.doc = d.id AND m.who = :sub)",
    "d.id IN (SELECT doc FROM member WHERE who = :sub)",
    "{scope} IN (SELECT doc FROM member WHERE who = :sub)",
]
TERMS = ["{title}", "{score}", "lower({title})", "{score} + 1", "coalesce({score}, 0)", "{scope}"]


def check(database, lists: dict, status: int | None) -> str:
    return run("check", config=configuration(database, lists, auth=JWT), status=status).stdout


def statements(script: str) -> list[str]:
    return [line for line in script.splitlines() if not line.startswith("--")]


def run_script(database, script: str):
    for statement in statements(script):
        database.connection.cursor().execute(statement)


def assert_mended(database, lists: dict):
    script = check(database, lists, status=0)
    unmended = re.findall(r"^-- (\w+): (.*does not seek.*)", script, re.M)
    assert not statements(script) and not unmended, "\n".join(
        f"{f}\n{lists[n]}" for n, f in unmended
    )


def mend(database, lists: dict) -> str:
    """Runs the script, and returns it. Everything must then be in order."""
    script = check(database, lists, status=1)
    run_script(database, script)
    assert_mended(database, lists)
    return script


def create_table(database, draw: random.Random, name: str) -> dict[str, str]:
    """Returns the quoted name of each column."""
    names = {role: f"`{draw.choice(choices)}`" for role, (_, choices) in COLUMNS.items()}
    columns = ", ".join(f"{names[role]} {type}" for role, (type, _) in COLUMNS.items())
    shape = draw.choice(["plain", "keyless", "partitioned", "inherited"])
    key = "NOT NULL" if shape == "keyless" else "PRIMARY KEY"
    create = f"CREATE TABLE `{name}` (id INT {key}, {columns})"
    if shape == "partitioned" and database.is_mysql:
        create += " PARTITION BY HASH (id) PARTITIONS 2"
    elif shape == "partitioned" and database.is_postgres:
        create += " PARTITION BY RANGE (id)"
        for n in range(draw.choice([1, 2])):
            bounds = f"FROM ({n * 1000}) TO ({n * 1000 + 1000})"
            create += f"; CREATE TABLE `{name}{n}` PARTITION OF `{name}` FOR VALUES {bounds}"
    elif shape == "inherited" and database.is_postgres:
        create += f"; CREATE TABLE `{name}c` () INHERITS (`{name}`)"
    database.execute(create)
    rows = [f"({n}, {n % 3}, 'T{n % 7}', {n % 5}, NULL)" for n in range(draw.choice([0, 60]))]
    if rows:
        database.execute(f"INSERT INTO `{name}` VALUES {', '.join(rows)}")
    if draw.random() < 0.5:
        database.execute(f"CREATE INDEX `i{name}` ON `{name}` ({names['score']})")
    return names


def draw_list(draw: random.Random, number: int, table: str, names: dict[str, str]) -> dict:
    columns = {role: f"d.{name}" for role, name in names.items()}
    where = " AND ".join(draw.sample(WHERE, draw.randint(0, 3))).format(**columns)
    endings = ["", " desc", " nulls first", " desc nulls last"]
    sorts = {
        f"s{n}": [
            term.format(**columns) + draw.choice(endings)
            for term in draw.sample(TERMS, draw.randint(1, 2))
        ]
        for n in range(2)
    }
    join = draw.choice(
        ["", "", " JOIN project p ON p.id = {scope}", " LEFT JOIN project p ON p.id = {scope}"]
    )
    return {
        "path": f"/{number}/{{p}}/{{least}}/{{word}}",
        "from": f"`{table}` d" + join.format(**columns),
        "where": where,
        "key": "d.id",
        "fields": ["d.id"],
        "sorts": sorts,
    }


@only_on(*EXPLAINED)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_script_mends_random_lists(database, seed):
    draw = random.Random(f"{seed} {database.kind}")
    database.execute("CREATE TABLE project (id INT PRIMARY KEY)")
    database.execute("CREATE TABLE member (doc INT, who VARCHAR(20), PRIMARY KEY (who, doc))")
    database.execute("INSERT INTO project VALUES (0), (1), (2)")
    database.execute("INSERT INTO member VALUES (1, '1'), (2, '1'), (2, 'ann')")
    lists, on_views = {}, set()
    for table in TABLE_NAMES:
        names = create_table(database, draw, table)
        for _ in range(2):
            name, source = f"list{len(lists)}", table
            if draw.random() < 0.15:
                source = f"view{len(lists)}"
                database.execute(f"CREATE VIEW {source} AS SELECT * FROM `{table}`")
                on_views.add(name)
            lists[name] = draw_list(draw, len(lists), source, names)
        lists[f"twin{len(lists)}"] = lists[name] | {"path": "/twin" + lists[name]["path"]}
        on_views |= {f"twin{len(lists) - 1}"} if name in on_views else set()

    script = check(database, lists, status=1)
    run_script(database, script)
    # A view takes no forced index, and only Postgres can be told to prefer one for a small table.
    for name in [] if database.is_postgres else on_views:
        sorts = lists[name]["sorts"]
        accepted = {sort: {"terms": terms, "seeks": False} for sort, terms in sorts.items()}
        lists[name] = lists[name] | {"sorts": accepted}
    assert_mended(database, lists)


@only_on(*EXPLAINED)
def test_the_index_for_a_view_is_on_the_table_behind_it(database):
    database.execute(
        "CREATE TABLE doc (id INT PRIMARY KEY, org INT NOT NULL, made INT NOT NULL, gone INT)"
    )
    database.execute("CREATE TABLE tag (doc INT, word VARCHAR(9))")
    database.execute(
        "CREATE VIEW live AS SELECT d.id, coalesce(gone, 0) AS x, d.org AS made, made AS `Time`"
        " FROM doc d WHERE gone IS NULL"
    )
    database.execute("CREATE VIEW tags AS SELECT doc AS owner, word FROM tag")
    live = {
        "path": "/{org}/live",
        "where": "made = :org",
        "sorts": {"old": ["live.`Time`"]},
        "details": {"tags": {"from": "tags", "match": "owner", "value": "word"}},
    }
    script = check(database, {"live": live}, status=1)
    indexed = re.findall(r"(\w+ \(.*\));", script.replace("`", ""))
    assert indexed == ["doc (org, made, id)", "tag (doc)"]
    run_script(database, script)
    assert not statements(check(database, {"live": live}, status=0))


@only_on(*EXPLAINED)
def test_a_shared_index_is_printed_once_and_pointed_to(database):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY, made INT NOT NULL)")
    by_time = {"from": "doc", "sorts": {"old": ["made"]}}
    script = mend(database, {"first": by_time, "second": by_time})
    (statement,) = statements(script)
    assert f"second: sort old does not seek; it needs the index {statement.split()[2]}" in script


@only_on(*EXPLAINED)
def test_details_need_an_index_on_their_match(database):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY, code VARCHAR(9))")
    database.execute("CREATE TABLE tag (id INT PRIMARY KEY, word VARCHAR(9))")
    database.execute("CREATE TABLE doc_tag (tag INT, doc INT, PRIMARY KEY (tag, doc))")
    database.execute("CREATE TABLE note (doc INT, code TEXT, body INT)")
    database.execute("CREATE TABLE file (kind INT, doc INT, PRIMARY KEY (kind, doc))")
    details = {
        "tags": {"from": "tag t JOIN doc_tag x ON x.tag = t.id", "match": "x.doc", "value": "word"},
        "notes": {"from": "note", "match": "doc", "value": "body"},
        "coded": {"from": "note", "match": "code", "parent": "code", "value": "body"},
        "files": {"from": "file", "match": "doc", "where": "kind = 1", "value": "kind"},
    }
    script = mend(database, {"doc": {"details": details}})
    assert re.findall(r"detail (\w+) has no index", script) == ["tags", "notes", "coded"]
    assert re.findall(r" ON (\w+ \(\w+)", script) == ["doc_tag (doc", "note (doc", "note (code"]


# Each has a table `doc` with an `id`, and the terms that no index on it can hold.
UNINDEXABLE = {
    "sqlite": ("id INTEGER PRIMARY KEY", ["(SELECT count(*) FROM doc)", "abs(id - :sub)"]),
    "postgres": (
        "id INT PRIMARY KEY, made TIMESTAMPTZ, body TEXT",
        ["made::date", "concat(id, 'a')", "body", "ctid"],
    ),
    "mariadb": ("id INT AUTO_INCREMENT PRIMARY KEY, body TINYTEXT", ["id % 7", "body"]),
    "mysql": ("id INT AUTO_INCREMENT PRIMARY KEY, body TINYTEXT", ["id % 7", "body"]),
}


@only_on(*EXPLAINED)
def test_a_sort_that_cannot_seek_gets_no_statement_and_can_be_accepted(database):
    columns, terms = UNINDEXABLE[database.kind]
    database.execute(f"CREATE TABLE doc ({columns})")
    if database.is_postgres:
        database.insert("doc", [{"id": 1, "body": random.Random(1).randbytes(3000).hex()}])
    sorts = {f"s{n}": [term] for n, term in enumerate(terms)}
    typed = {"types": {"sub": "integer"}} if database.kind == "sqlite" else {}
    script = check(database, {"doc": {"sorts": sorts, **typed}}, status=1)
    assert not statements(script) and script.count("seeks: false") == len(terms), script
    accepted = {name: {"terms": terms, "seeks": False} for name, terms in sorts.items()}
    script = check(database, {"doc": {"sorts": accepted, **typed}}, status=0)
    assert script.count("need not seek") == len(terms)


@only_on("postgres")
def test_concurrently_is_suggested_only_where_it_works(database):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY, made INT)")
    database.execute(
        "CREATE TABLE log (id INT NOT NULL, made INT, org INT) PARTITION BY LIST (org)"
    )
    database.execute("CREATE TABLE log7 PARTITION OF log FOR VALUES IN (7)")
    by_time = {"sorts": {"old": ["made"]}}
    log = {"log": by_time | {"path": "/{org}/log", "where": "org = :org"}}
    assert "CONCURRENTLY" not in check(database, log, status=1)
    assert "not partitioned, add CONCURRENTLY" in mend(database, log | {"doc": by_time})


@only_on("newest-postgres")
def test_a_virtual_column_is_indexed_by_its_expression(database):
    database.execute(
        "CREATE TABLE doc (id INT PRIMARY KEY, title TEXT NOT NULL, size INT NOT NULL,"
        " folded TEXT GENERATED ALWAYS AS (lower(title)), kb INT GENERATED ALWAYS AS (size / 1024),"
        " copy INT GENERATED ALWAYS AS (size))"
    )
    sorts = {"folded": ["folded desc"], "longer": ["length(folded)"], "copy": ["copy"]}
    scoped = {"from": "doc", "path": "/{kb}/doc", "where": "kb = :kb"}
    assert "lower(title)" in mend(database, {"doc": {"sorts": sorts}, "scoped": scoped})


@only_on(*EXPLAINED)
def test_a_name_that_an_old_index_holds_is_not_used_again(database):
    create = "CREATE TABLE doc (id INT PRIMARY KEY, made INT NOT NULL)"
    lists = {"doc": {"sorts": {"old": ["made"]}}}
    database.execute(create)
    mend(database, lists)
    database.execute("ALTER TABLE doc RENAME COLUMN made TO earlier")
    database.execute("ALTER TABLE doc ADD COLUMN made INT")
    assert "_2 ON doc" in mend(database, lists)
    database.execute("ALTER TABLE doc RENAME TO old_doc")
    database.execute(create)
    mend(database, lists)


@only_on("sqlite")
def test_an_index_does_not_name_the_row_id(database):
    database.execute("CREATE TABLE doc (made INT, title TEXT)")
    sorts = {"new": ["made desc"], "mixed": ["title", "made desc"]}
    mend(database, {"doc": {"key": "rowid", "fields": ["title"], "sorts": sorts}})
