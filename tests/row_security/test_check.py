"""What `keysetd check`, `keysetd explain` and start-up say about a list with row_security."""

import json

from declared.setting import JWT, configuration
from row_security.project import secured, user
from support.databases import only_on
from support.keysetd import run


def output(command: str, config: dict) -> str:
    result = run(command, config=config, status=None)
    assert result.returncode != 0, result.stdout
    return result.stdout + result.stderr


@only_on("postgres")
def test_what_would_bypass_the_policies_is_refused(direct):
    direct.database.execute("""
        CREATE TABLE open AS TABLE note;
        CREATE TABLE mine AS TABLE note;
        ALTER TABLE mine ENABLE ROW LEVEL SECURITY, OWNER TO authenticated;
        CREATE VIEW definer AS SELECT * FROM note;
        CREATE VIEW nested WITH (security_invoker) AS SELECT * FROM definer;
        CREATE MATERIALIZED VIEW stored AS SELECT * FROM note;
        CREATE TABLE parent (id INT PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parent DEFAULT;
        ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
        CREATE FUNCTION me() RETURNS text IMMUTABLE LANGUAGE sql
            AS $$ SELECT current_setting('request.jwt.claims', true)::json ->> 'sub' $$;
        CREATE TABLE folded AS TABLE note;
        ALTER TABLE folded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY p ON folded USING (owner::text = me());
    """)
    detail = {"d": {"from": "definer", "match": "id", "value": "title"}}
    refusals = [
        ({"permission": secured("service_role")}, "role service_role bypasses row-level security"),
        ({"permission": secured("keysetd")}, "role keysetd bypasses row-level security"),
        ({"permission": secured("none")}, 'there is no role "none"'),
        ({"permission": secured("stranger")}, "GRANT stranger TO"),
        ({"from": "open"}, "no policy protects open"),
        ({"from": "open note"}, "no policy protects open"),
        ({"from": "open LEFT JOIN note USING (id)"}, "no policy protects open"),
        ({"from": "part"}, "no policy protects part"),
        ({"from": ["note", "open"]}, "no policy protects open"),
        ({"from": "(SELECT * FROM open) note"}, "must start with a table or a view"),
        ({"from": "mine"}, "ALTER TABLE mine FORCE ROW LEVEL SECURITY"),
        ({"from": "definer"}, "the view definer bypasses the policies of note"),
        ({"from": "nested"}, "the view nested bypasses the policies of note"),
        ({"from": "stored"}, "the view stored bypasses the policies of note"),
        ({"details": detail}, "the view definer bypasses the policies of note"),
        ({"from": "folded"}, "ALTER FUNCTION me() STABLE"),
        ({"permission": secured(settings={"role": "{sub}"})}, "a name with a dot"),
        ({"permission": secured(settings={"Request.JWT.claims": "x"})}, "always holds the claims"),
        ({"permission": secured(settings={"app.id": "{title}"})}, "{title} is not sub"),
        ({"permission": secured(settings={"app.id": "{sub"})}, "must be a text"),
    ]
    for number, (settings, message) in enumerate(refusals):
        config = direct.configuration({"notes": settings})
        for command in ("check", "serve")[: 1 + (number % 5 == 0)]:
            said = output(command, config)
            assert message in said and ".yaml:" in said, (settings, said)
    assert "nobody logs in" in output("check", direct.configuration({"n": {}}) | {"auth": "none"})

    direct.database.execute("ALTER TABLE mine FORCE ROW LEVEL SECURITY, ADD PRIMARY KEY (id)")
    accepted = {"mine": {"from": 'public."mine"'}, "joined": {"from": "note JOIN open USING (id)"}}
    run("check", config=direct.configuration(accepted | {"parent": {"from": "parent"}}))


@only_on("sqlite")
def test_other_databases_are_refused(database):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    config = configuration(database, {"t": {"permission": secured()}}, auth=JWT)
    assert "SQLite has no row-level security" in output("check", config)


@only_on("postgres")
def test_a_deep_page_is_explained_as_the_role(direct):
    direct.database.execute("""
        ALTER TABLE note ADD price NUMERIC NOT NULL DEFAULT 1;
        CREATE INDEX ON note (owner, title, id);
        CREATE INDEX ON note (team, id);
        CREATE INDEX ON note (lower(title), id);
        CREATE INDEX ON note (price, id);
    """)
    sorts = {
        "title": ["title"],
        "team": ["team desc"],
        "lower": ["lower(title)"],
        "price": ["price"],
    }
    said = output("check", direct.configuration({"notes": {"sorts": sorts}}))
    assert "sort title seeks\n" in said
    assert "sort team seeks, but passes the rows that the policies hide" in said
    for name, term in [("lower", "(lower(title))"), ("price", "price")]:
        assert f"sort {name} does not seek under the policies" in said and f"of {term} " in said

    accepted = {name: {"terms": terms, "seeks": name == "title"} for name, terms in sorts.items()}
    run("check", config=direct.configuration({"notes": {"sorts": accepted}}))
    direct.database.execute("ALTER POLICY own ON note USING (true)")
    del sorts["title"]
    run("check", config=direct.configuration({"notes": {"sorts": sorts}}))


@only_on("postgres")
def test_explain_runs_as_the_caller(direct):
    config = direct.configuration({"notes": {}})
    command = ["explain", "notes", "--claims", json.dumps({"sub": user(1)})]
    for key, status in [(4, 0), (5, 1)]:
        said = run(*command, "--key", str(key), config=config, status=status).stdout
        assert f"key {key} that the policies show to authenticated" in said
    assert "FROM note" in run(*command, config=config).stdout
