"""The command line of the part `callers`."""

import argparse
from pathlib import Path

from support.programs import ROOT

OPTIONS = argparse.Namespace()


def add_options(parser: argparse.ArgumentParser) -> None:
    def names(text: str) -> list[str]:
        return text.split(",")

    add = parser.add_argument_group("for the part callers").add_argument
    add("--lists", type=names, help="of folder,row_relations,allowed,stored,one_of,tenant,contains")
    add("--callers", type=names, help="those whose names contain one of these texts")
    add("--seed", type=int, default=1, help="of the callers that are drawn at random")
    add("--walks", type=int, default=25, help="the most for each caller and server")
    add("--data", type=Path, help="a folder that keeps the databases and the choice of SQL")
    add("--choose-again", action="store_true", help="forget which hand-written SQL was fastest")
    add("--show-sql", action="store_true", help="print the times of all hand-written SQL")
    add("--chart", type=Path, default=ROOT / "build/bench/callers.svg")
    add(
        "--larger",
        type=names,
        nargs="?",
        const=["postgres"],
        metavar="DATABASES",
        help="only compare ten times --rows with --rows; on Postgres if none is named",
    )
    add("--load", action="store_true", help="only load and index the databases in --data")
    add("--prompt", metavar="DATABASE", help="only open an SQL prompt on that one in --data")
