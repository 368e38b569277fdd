"""Measures keysetd against its peers and its targets, and prints Markdown."""

import argparse
import resource
import time

from bench import baseline, bisheng_lists, chart, commands, conditions, declared, tuple_sources
from bench.callers.options import OPTIONS, add_options
from bench.callers.part import callers
from bench.load import EFFORT
from bench.routes import routes
from bench.row_security import row_security
from bench.stage import Stage
from bench.vectors import vectors

DEFAULT = (
    declared.public,
    declared.permissions,
    row_security,
    routes,
    conditions.conditions,
    declared.shapes,
    declared.connections,
    bisheng_lists.bisheng,
    commands.commands,
)
ON_REQUEST = (
    callers,
    vectors,
    declared.depth,
    chart.chart,
    declared.memory,
    bisheng_lists.bisheng_databases,
    bisheng_lists.growth,
    bisheng_lists.wide,
    tuple_sources.bisheng_start,
    tuple_sources.million,
    tuple_sources.writes,
    baseline.baseline,
    baseline.bisheng_baseline,
)
PARTS = {part.__name__: part for part in DEFAULT + ON_REQUEST}


def describe(title: str, parts: tuple) -> str:
    return "\n".join([title, *(f"  {part.__name__}: {part.__doc__}" for part in parts)])


parser = argparse.ArgumentParser(
    description=__doc__,
    epilog=describe("the default parts:", DEFAULT) + describe("\n\nonly by name:", ON_REQUEST),
    formatter_class=argparse.RawTextHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART")
parser.add_argument("--rows", type=int, default=1_000_000)
parser.add_argument("--seconds", type=int, default=EFFORT.seconds, help="of each run")
parser.add_argument("--rounds", type=int, default=EFFORT.rounds)
parser.add_argument("--databases", default=",".join(EFFORT.kinds), help="for parts that try each")
add_options(parser)
arguments = parser.parse_args(namespace=OPTIONS)
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

EFFORT.seconds, EFFORT.rounds = arguments.seconds, arguments.rounds
EFFORT.kinds = arguments.databases.split(",")
most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
for part in [PARTS[name] for name in arguments.parts] or DEFAULT:
    began = time.monotonic()
    with Stage(arguments.rows) as stage:
        part(stage)
    print(f"\nThe part {part.__name__} took {time.monotonic() - began:.0f} s.", flush=True)
