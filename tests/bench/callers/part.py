"""Measures each caller's pages beside the bare server's, and prints the tables."""

import sys
from collections import Counter

from bench.callers import chart, handwritten, people, tables
from bench.callers.handwritten import Rows
from bench.callers.lists import ON_LARGER_TABLE, Case
from bench.callers.options import OPTIONS
from bench.callers.rival import Rival
from bench.callers.setting import Setting, open_storage, peak_megabytes
from bench.callers.storage import prompt
from bench.callers.walks import Walker, take_turns
from bench.load import EFFORT
from bench.stage import Stage
from support.keysetd import Keysetd
from support.programs import wait_for

MOST_IDS = 210_000


def print_row(*cells) -> None:
    print(
        "|", " | ".join(f"{c:.2f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def print_head(title: str, *columns: str) -> None:
    """A name that ends in a colon is of a column of numbers."""
    print(f"\n### {title}\n")
    print_row(*(name.rstrip(":") for name in columns))
    print("".join("|--:" if name.endswith(":") else "|---" for name in columns) + "|")


def ratio(value: float, target: float) -> str:
    return f"**{value:.1f}x**" if value > target else f"{value:.1f}x"


def slowest_in_log(server: Keysetd, walker: Walker) -> str:
    """What the log says of the slowest page, in the last walk."""
    times, walk = walker.times(), walker.walks[-1]
    wanted = walk[min(times.index(max(times)), len(walk) - 1)].request_id
    wait_for(lambda: wanted in server.output, "the request's line in the log")
    line = next(line for line in server.log if line.get("request_id") == wanted)
    cost = f"{line.get('statements', 0)} / {line.get('rows_read', 0):,}"
    return f"{line['strategy']}, {cost}" if "strategy" in line else cost


def fastest(rivals: dict[str, Walker], *beside: Walker) -> tuple[float, str]:
    take_turns([*beside, *rivals.values()], OPTIONS.walks)
    assert not any(walker.faults for walker in rivals.values())
    return min((walker.ms, name) for name, walker in rivals.items())


class Race:
    """keysetd against the bare server, on one database."""

    def __init__(self, setting: Setting):
        self.setting, self.rival = setting, Rival(setting.stage, setting.database)
        self.trials: dict[tuple, dict[str, float]] = {}
        self.costs: chart.Costs = {}
        self.faults = Counter()

    def finalists(self, label: str, rows: Rows, truth: list) -> dict[str, Walker]:
        """The fastest SQL, and the next if it is so close that noise may have decided."""
        setting = self.setting
        candidates = handwritten.candidates(setting.database, setting.indexes, rows)
        question = (*candidates.items(), *setting.indexes, rows.where())
        times = self.trials[question] = setting.storage.remember(
            question,
            lambda: self.rival.trial(candidates, truth),
            again=OPTIONS.choose_again and question not in self.trials,
        )
        if OPTIONS.show_sql:
            tried = "; ".join(f"{name} {ms:.2f}" for name, ms in times.items())
            print(f"{label} ({len(rows.values):,} of {rows.column}): {tried}", file=sys.stderr)
        best = min(times.values())
        close = [name for name, ms in times.items() if ms <= 1.3 * best][: 2 if best < 20 else 1]
        return {name: self.rival.walker(candidates[name], truth) for name in close}

    def measure(self, name: str, server: Keysetd, case: Case) -> tuple[Walker, list]:
        """keysetd's walks, and the best SQL's time and name: by folders, and perhaps by ids."""
        truth = self.setting.truth(case.rows)
        ours = self.setting.walker(server, case)
        best = [fastest(self.finalists(case.name, case.rows, truth), ours)]
        if name == "stored" and len(ids := self.setting.visible_ids(case.rows)) <= MOST_IDS:
            # These walks come afterwards, because they push the others' rows out of the cache.
            best.append(fastest(self.finalists(case.name, Rows("id", ids), truth)))
        return ours, best

    def run(self, name: str, cases: list[Case]) -> None:
        kind = self.setting.database.kind
        by_ids = ["bare by ids, ms:", "to that:"] * (name == "stored")
        print_head(
            f"{name} on {kind}",
            *("", "keysetd, ms:", "first walk, ms:", "bare, ms:", "to bare:"),
            *(f"to {cases[0].name}:", *by_ids, "best SQL", "strategy, statements / rows", "faults"),
        )
        with self.setting.serve(name) as server:
            for case in cases:
                ours, [(bare, sql), *given_ids] = self.measure(name, server, case)
                self.costs[kind, name, case.name] = ours.ms, bare
                self.faults.update(ours.faults)
                first = self.costs[kind, name, cases[0].name][0]
                cells = [case.name, ours.ms, ours.first_ms, bare, ratio(ours.ms / bare, 2)]
                cells.append(ratio(ours.ms / first, 10))
                if by_ids:
                    ms = given_ids and given_ids[0][0]
                    cells += [ms, ratio(ours.ms / ms, 2)] if ms else ["", ""]
                print_row(*cells, sql, slowest_in_log(server, ours), ", ".join(sorted(ours.faults)))
            print(f"\nkeysetd's peak memory: {peak_megabytes(server):.0f} MB")


def compare_sizes(small: Setting, large: Setting) -> Counter:
    faults = Counter()
    for name, cases in small.chosen().items():
        if name not in ON_LARGER_TABLE:
            continue
        title = f"{name} on {small.database.kind}, with ten times the rows"
        print_head(title, "", "before, ms:", "after, ms:", "growth:", "strategy after", "faults")
        with small.serve(name) as one, large.serve(name) as other:
            for case in cases:
                large.truth(case.rows)  # It takes so long that an open connection would time out.
                before, after = small.walker(one, case), large.walker(other, case)
                take_turns([before, after], OPTIONS.walks)
                faults.update(found := sorted(before.faults | after.faults))
                cells = [case.name, before.ms, after.ms, ratio(after.ms / before.ms, 1.5)]
                print_row(*cells, slowest_in_log(other, after), ", ".join(found))
            peaks = f"{peak_megabytes(one):.0f} MB before, {peak_megabytes(other):.0f} MB after"
            print(f"\nkeysetd's peak memory: {peaks}")
    return faults


def summarise(costs: chart.Costs) -> None:
    print_head("All lists", "", "within 2x of bare:", "worst:", "for", "slowest, ms:", "for")
    for group in dict.fromkeys(key[:2] for key in costs):
        pairs = {key[2]: pair for key, pair in costs.items() if key[:2] == group}
        ratios = {name: ours / bare for name, (ours, bare) in pairs.items()}
        worst, slowest = max(ratios, key=ratios.get), max(pairs, key=pairs.get)
        within = f"{sum(value <= 2 for value in ratios.values())} of {len(ratios)}"
        title = f"{group[1]} on {group[0]}"
        print_row(title, within, ratio(ratios[worst], 2), worst, pairs[slowest][0], slowest)


def callers(stage: Stage) -> None:
    """Each caller's slowest page, beside hand-written SQL; writes build/bench/callers.svg."""
    rows, costs, faults = stage.rows, {}, Counter()
    if OPTIONS.prompt:
        prompt(tables.loaded(open_storage(stage, OPTIONS.prompt, rows), rows))
        return
    everyone = people.everyone(rows, OPTIONS.seed)
    for kind in OPTIONS.larger or EFFORT.kinds:
        with Stage(rows) as own:
            setting = Setting(own, kind, rows, everyone)
            larger = OPTIONS.larger and Setting(own, kind, 10 * rows, everyone, is_larger=True)
            if OPTIONS.load:
                continue
            if larger:
                faults += compare_sizes(setting, larger)
                continue
            race = Race(setting)
            for name, cases in setting.chosen().items():
                race.run(name, cases)
            costs |= race.costs
            faults += race.faults
    if costs:
        summarise(costs)
        OPTIONS.chart.write_text(chart.draw(costs))
    for fault, count in faults.items():
        print(f"\n**{count} of the callers got {fault}.**")
    if faults["wrong rows"]:
        sys.exit("keysetd's rows differ from the database's")
