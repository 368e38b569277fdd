"""A list over several tables, up to the most that it may have."""

import pytest

from declared.setting import configuration, ids, login, permission_files
from support.bulk import fill

ROWS = 150  # in each


@pytest.mark.parametrize("count", [4, 5, 8])
def test_tables_that_take_turns_are_walked_exactly(database, serve, tmp_path, count):
    """Each table has a stretch of the order to itself, which no page before it foretells."""
    tables = [f"part{number}" for number in range(count)]
    for number, table in enumerate(tables):
        database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY)")
        fill(database, table, ROWS, number * ROWS, id="n")
    visible = list(range(0, count * ROWS, 2))
    notes = {"from": tables, "permission": {"type": "note", "relation": "viewer"}}
    openfga = permission_files(tmp_path, ["note"], (f"user:a viewer note:{n}" for n in visible))
    server = serve(configuration(database, {"notes": notes}, openfga=openfga))

    for size in (20, 7):
        assert ids(server.walk("/notes", login("a"), page_size=size)) == visible
