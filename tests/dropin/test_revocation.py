"""A grant or a revocation shows in the very next page, however many others are in flight."""

import threading
from concurrent.futures import ThreadPoolExecutor

from dropin.documents import MODEL, PATH, documents, ids, viewer
from dropin.live import await_ready
from support.databases import only_on
from support.openfga import LateWrites, OpenFGA

WORKERS, ROUNDS = 8, 125
LATE = 999  # The document whose writes can be kept from committing.


@only_on("postgres")
def test_a_thousand_rounds_with_late_commits(database, databases, serve):
    with databases.fresh("postgres") as backend, OpenFGA(backend) as openfga:
        late_writes = LateWrites(backend, str(LATE))
        store = openfga.store(MODEL)
        server = serve(documents(database, 1000, store))
        await_ready(server)
        finished = threading.Event()

        def listed(user: str) -> list[int]:
            return ids(server.get(PATH, {"X-User": user}).page["data"])

        def round_of(user: str, document: int) -> None:
            store.write(viewer(document, user))
            assert listed(user) == [document]
            store.delete(viewer(document, user))
            assert listed(user) == []

        def promptly(worker: int) -> None:
            for number in range(ROUNDS):
                round_of(f"u{worker}", number % 7 * 100)

        def late() -> int:
            rounds = 0
            while not finished.is_set():
                for change, before, after in (store.write, [], [LATE]), (store.delete, [LATE], []):
                    with late_writes.held(change, viewer(LATE, "late")):
                        round_of("overtaker", 0)  # keysetd reads past the write's place
                        assert listed("late") == before
                    assert listed("late") == after
                rounds += 1
            return rounds

        with ThreadPoolExecutor(WORKERS + 1) as pool:
            late_rounds = pool.submit(late)
            try:
                list(pool.map(promptly, range(WORKERS)))
            finally:
                finished.set()
            assert late_rounds.result() > 0
        server.stop()
