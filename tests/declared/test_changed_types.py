"""A cursor from before a sorted column changed its type continues exactly, or is refused."""

from declared.setting import configuration, ids
from declared.test_orders import column
from support.databases import only_on

NUMBERS = ["8", "9", "10", "11"]
FRACTIONS = ["0.1", "0.2", "0.2", "0.3"]
DAYS = [f"2025-01-0{day}" for day in (1, 2, 2, 3)]
MOMENTS = [f"2025-01-02 0{hour}:00:00" for hour in range(4)]
WORDS = ["B", "C", "a", "d"]
LABELS = ["low", "mid", "mid", "top"]


def changes(database) -> list[tuple[str, str, list, bool]]:
    """The old type, the new one, the values, and whether the walk goes on."""
    moment = "TIMESTAMP" if database.is_postgres else "DATETIME"
    exact, blind = {
        "sqlite": ("BINARY", "NOCASE"),
        "postgres": ("`C`", "`en-x-icu`"),
    }.get(database.kind, ("utf8mb4_bin", "utf8mb4_general_ci"))
    result = [
        ("INT", "BIGINT", NUMBERS, True),
        ("INT", "DECIMAL(9, 2)", NUMBERS, True),
        ("DATE", moment, DAYS, True),
        ("VARCHAR(5)", "VARCHAR(50)", WORDS, True),
        ("VARCHAR(5)", "TEXT", WORDS, True),
        ("INT", "VARCHAR(9)", NUMBERS, False),
        ("VARCHAR(9)", "INT", NUMBERS, False),
        (moment, "DATE", MOMENTS, False),
        (f"VARCHAR(5) COLLATE {exact}", f"VARCHAR(5) COLLATE {blind}", WORDS, False),
    ]
    if database.kind == "sqlite":
        return result

    def enum(*labels: str) -> str:
        sql = f"ENUM ({', '.join(map(repr, labels))})"
        if database.is_mysql:
            return sql
        name = "_".join(labels)
        if not database.query("SELECT to_regtype(?)", [name])[0][0]:
            database.execute(f"CREATE TYPE {name} AS {sql}")
        return name

    old = enum("low", "mid", "top")
    return [
        *result,
        ("FLOAT(24)", "DOUBLE PRECISION", FRACTIONS, False),
        ("FLOAT(24)", "DECIMAL(9, 2)", FRACTIONS, False),
        ("DECIMAL(9, 1)", "DECIMAL(9, 3)", FRACTIONS, True),
        ("DECIMAL(9, 1)", "DECIMAL(9, 0)", FRACTIONS, False),
        (old, enum("nil", "low", "mid", "top"), LABELS, True),
        (old, enum("top", "mid", "low"), LABELS, False),
        (old, enum("low", "top"), LABELS, False),
        (old, "VARCHAR(9)", LABELS, False),
    ]


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_restart_after_a_change_of_type(database, serve):
    cases = {f"t{n}": case for n, case in enumerate(changes(database))}

    def create(name: str, type_: str, values: list) -> None:
        database.execute(f"CREATE TABLE {name} (id INT PRIMARY KEY, v {type_} NOT NULL)")
        database.insert(name, ({"id": n, "v": v} for n, v in enumerate(values)))

    for name, (old, _, values, _) in cases.items():
        create(name, old, values)
    config = configuration(database, {name: {"sorts": {"v": ["v"]}} for name in cases})
    server = serve(config)
    first = {name: server.get(f"/{name}", page_size=2).page for name in cases}
    server.stop()

    for name, (_, new, values, _) in cases.items():
        database.execute(f"DROP TABLE {name}")
        if values is LABELS and "mid" not in new and "VARCHAR" not in new:
            values = [label.replace("mid", "top") for label in values]
        create(name, new, DAYS if new == "DATE" else values)
    server = serve(config)
    for name, (old, new, _, continues) in cases.items():
        answer = server.get(f"/{name}", cursor=first[name]["next_cursor"])
        if continues:
            expected = column(database, f"SELECT id FROM {name} ORDER BY v, id")
            assert ids(first[name]["data"] + answer.page["data"]) == expected, (old, new)
        else:
            assert (answer.status, answer.json.get("code")) == (400, "invalid_cursor"), (old, new)
