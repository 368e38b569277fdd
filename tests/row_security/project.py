"""A database as PostgREST and Supabase set one up, whose login has no privileges of its own."""

from dataclasses import dataclass

from declared.setting import JWT, configuration
from support.databases import Database
from support.servers import PASSWORD

# Roles belong to the server, and so outlive each test's database.
ROLES = {
    "authenticator": f"LOGIN NOINHERIT PASSWORD '{PASSWORD}'",
    "authenticated": "ROLE authenticator",
    "auditor": "ROLE authenticator",
    "service_role": "BYPASSRLS ROLE authenticator",
    "view_owner": "",
    "stranger": "",
}

SCHEMA = """
CREATE SCHEMA auth;
CREATE FUNCTION auth.jwt() RETURNS jsonb STABLE LANGUAGE sql
    AS $$ SELECT nullif(current_setting('request.jwt.claims', true), '')::jsonb $$;
CREATE FUNCTION auth.uid() RETURNS uuid STABLE LANGUAGE sql
    AS $$ SELECT (auth.jwt() ->> 'sub')::uuid $$;
GRANT USAGE ON SCHEMA auth TO PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO authenticated, auditor, service_role, view_owner;

CREATE TABLE note (id INT PRIMARY KEY, owner UUID NOT NULL, team INT NOT NULL, title TEXT NOT NULL);
INSERT INTO note SELECT n, lpad((n % 3)::text, 32, 'a')::uuid, n % 5, 'Note ' || n % 7
    FROM generate_series(1, 60) n;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note TO authenticated, view_owner USING (owner = (SELECT auth.uid()));
CREATE POLICY audit ON note TO auditor USING (team = 0);
"""


@dataclass
class Project:
    database: Database
    url: str

    def configuration(self, lists: dict[str, dict], **settings) -> dict:
        """A list reads `note` as the role `authenticated`, unless it says otherwise."""
        defaults = {"from": "note", "permission": secured()}
        lists = {name: defaults | own for name, own in lists.items()}
        return configuration(self.database, lists, auth=JWT, **settings) | {"database": self.url}


def secured(role: str = "authenticated", settings: dict | None = None) -> dict:
    return {"row_security": {"role": role, "settings": settings}}


def user(number: int) -> str:
    return f"aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaa{number}"


def notes_of(number: int) -> list[int]:
    return [n for n in range(1, 61) if n % 3 == number]
