"""Measures keysetd against its peers and its targets, and prints Markdown."""

import argparse
import resource

from bench import baseline, bisheng_lists, chart, commands, conditions, declared, tuple_sources
from bench.callers.options import OPTIONS, add_options
from bench.callers.part import callers
from bench.load import EFFORT
from bench.routes import routes
from bench.row_security import row_security
from bench.stage import Stage
from bench.vectors import vectors

PARTS = {
    part.__name__: part
    for part in (
        declared.public,
        declared.permissions,
        row_security,
        routes,
        vectors,
        callers,
        conditions.conditions,
        declared.depth,
        chart.chart,
        declared.shapes,
        declared.connections,
        declared.memory,
        bisheng_lists.bisheng,
        bisheng_lists.bisheng_databases,
        bisheng_lists.growth,
        bisheng_lists.wide,
        tuple_sources.bisheng_start,
        tuple_sources.million,
        tuple_sources.writes,
        commands.commands,
        baseline.baseline,
    )
}

parser = argparse.ArgumentParser(
    description=__doc__,
    epilog="\n".join(f"{name}: {part.__doc__}" for name, part in PARTS.items()),
    formatter_class=argparse.RawTextHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART", help="all of them if none is named")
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
for name in arguments.parts or PARTS:
    with Stage(arguments.rows) as stage:
        PARTS[name](stage)
