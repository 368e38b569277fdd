"""Changes rows, memberships and tuples, and records each change in the history."""

import http.client
import itertools
import time
from collections.abc import Callable
from random import Random

import psycopg

from soak import world
from soak.cluster import Cluster
from soak.history import History
from support.openfga import Refused

UPSERT = """
INSERT INTO {} (id, folder, owner, status, version, rank, body)
VALUES (%(id)s, %(folder)s, %(owner)s, %(status)s, %(version)s, %(rank)s, %(body)s)
ON CONFLICT (id) DO UPDATE SET (folder, owner, status, version, body)
    = (%(folder)s, %(owner)s, %(status)s, %(version)s, %(body)s)
"""


def first_values(random: Random) -> dict:
    rows = {(name, id): world.random_row(random, id, 0) for name in world.LISTS for id in world.IDS}
    groups = world.TUPLES + world.MEMBERSHIPS
    return rows | {fact: random.random() < p for group in groups for fact, p in group.items()}


class Writer:
    """It belongs to one thread. Each change returns a user whose rows it may have changed."""

    def __init__(self, cluster: Cluster, history: History, random: Random):
        self.cluster, self.history, self.random = cluster, history, random
        self._versions = itertools.count(1)
        self._connection = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def change_row(self, table: str) -> str:
        id = self.random.choice(world.IDS)
        if self.random.random() < 0.1:
            self._write((table, id), None, self._execute, f"DELETE FROM {table} WHERE id = {id}")
        else:
            row = world.random_row(self.random, id, next(self._versions))
            self._write((table, id), row, self._execute, UPSERT.format(table), row.stored())
        return "ann"

    def change_membership(self) -> str:
        fact, holds = self._choose(world.MEMBERSHIPS)
        grant = "INSERT INTO member VALUES (%s, %s) ON CONFLICT DO NOTHING"
        revoke = "DELETE FROM member WHERE login = %s AND folder = %s"
        self._write(fact, holds, self._execute, grant if holds else revoke, fact)
        return fact[0]

    def change_tuple(self) -> str:
        fact, holds = self._choose(world.TUPLES)
        self._write(fact, holds, self._set_tuple, fact, holds)
        who = fact.split()[0]
        return who.removeprefix("user:") if who.startswith("user:") else "bob"

    def _choose(self, groups: list[dict]) -> tuple:
        """A fact and its new value, drawn so that each user keeps their share of the grants."""
        chances = list(self.random.choice(groups).items())
        while True:
            fact, chance = self.random.choice(chances)
            holds = self.random.random() < chance
            if holds != self.history.latest(fact):
                return fact, holds

    def _write(self, fact, value, attempt: Callable, *arguments) -> None:
        """A failed attempt may have taken effect, so only a later success settles the value."""
        deadline = time.monotonic() + 120
        with self.history.writing(fact, value):
            while True:
                try:
                    return attempt(*arguments)
                except (psycopg.Error, Refused, OSError, http.client.HTTPException):
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)

    def _execute(self, sql: str, parameters=None) -> None:
        if not self._connection or self._connection.closed:
            self._connection = self.cluster.postgres.connect()
        self._connection.execute(sql, parameters)

    def _set_tuple(self, fact: str, holds: bool) -> None:
        store = self.cluster.store
        try:
            (store.write if holds else store.delete)(fact)
        except Refused as refusal:
            if ("already exists" if holds else "does not exist") not in str(refusal):
                raise
