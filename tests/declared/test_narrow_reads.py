"""A scan that reads only keys fetches its rows afterwards, and they may have changed by then."""

from declared.setting import configuration, ids, login, permission_files
from support.bulk import fill
from support.databases import only_on


@only_on("postgres")
def test_a_page_whose_rows_change_under_it_is_read_again(database, serve, tmp_path):
    database.execute(
        "CREATE TABLE note (id INTEGER PRIMARY KEY, place INTEGER NOT NULL, body TEXT)"
    )
    fill(database, "note", 3000, id="n", place="n", body="'text'")
    # To the scan, this looks like a column that is written between any two statements.
    database.execute(
        "CREATE FUNCTION changed() RETURNS timestamptz STABLE RETURN clock_timestamp()"
    )
    visible = list(range(6, 3001, 6))
    note = {
        "fields": ["id", "body"],
        "sorts": {"restless": ["place", "changed() desc"]},
        "permission": {"type": "note", "relation": "viewer"},
    }
    openfga = permission_files(tmp_path, ["note"], (f"user:a viewer note:{n}" for n in visible))
    server = serve(
        configuration(database, {"note": note}, openfga=openfga), {"KEYSETD_STRATEGIES": "scan:200"}
    )

    rows = server.walk("/note", login("a"), page_size=20)
    assert ids(rows) == visible and all(row["body"] == "text" for row in rows)
    statements = [line["statements"] for line in server.log if line["message"] == "request"]
    assert min(statements[1:]) >= 5  # keys and rows, twice, and then both at once
