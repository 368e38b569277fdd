"""Which values each fact may have had while a request ran, although writers go on."""

import math
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Write:
    value: object
    began: float = -math.inf
    confirmed: float = -math.inf


class History:
    """A fact is a row, a tuple or a membership. Only one thread may write each fact."""

    def __init__(self, first_values: dict):
        self._writes = {fact: [Write(value)] for fact, value in first_values.items()}

    def latest(self, fact: Hashable):
        return self._writes[fact][-1].value

    @contextmanager
    def writing(self, fact: Hashable, value) -> Iterator[None]:
        """The write takes effect at some moment within the block, however often it is tried."""
        write = Write(value, time.monotonic(), math.inf)
        self._writes[fact].append(write)
        yield
        write.confirmed = time.monotonic()

    def values(self, fact: Hashable, began: float, ended: float) -> list:
        """There is exactly one, unless a write to this fact overlaps the period."""
        found = []
        for write in reversed(self._writes.get(fact, ())):
            if write.began <= ended:
                found.append(write.value)
            if write.confirmed < began:
                return found
        return [None]
