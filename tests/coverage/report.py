"""Prints the line coverage of each folder, and writes the lines that never ran to a file.

Usage: report.py GCOV OUTPUT OBJECT...
"""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path


def read_counts(gcov: str, objects: list[str]) -> dict[Path, Counter[int]]:
    """Returns how often each line ran. A header's lines are summed over the files that use it."""
    command = [gcov, "--json-format", "--stdout", *objects]
    # gcov complains about each object whose code never ran, and reports its lines with zeros.
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    counts: dict[Path, Counter[int]] = defaultdict(Counter)
    for document in done.stdout.splitlines():
        for file in json.loads(document)["files"]:
            path = Path(file["file"])
            if not path.is_absolute():  # System headers have absolute paths.
                for line in file["lines"]:
                    counts[path][line["line_number"]] += line["count"]
    return counts


def print_folders(counts: dict[Path, Counter[int]]) -> None:
    ran: dict[str, list[bool]] = defaultdict(list)
    for path in sorted(counts, key=lambda path: path.parent):
        ran[str(path.parent)] += [count > 0 for count in counts[path].values()]
    ran["total"] = [line for lines in ran.values() for line in lines]
    print(f"\n{'folder':<28}{'lines':>7}{'not run':>9}{'covered':>9}")
    for folder, lines in ran.items():
        share = sum(lines) / len(lines)
        print(f"{folder:<28}{len(lines):>7}{lines.count(False):>9}{share:>9.1%}")


def write_uncovered(counts: dict[Path, Counter[int]], output: Path) -> None:
    """Uses the compiler's FILE:LINE form, so that an editor can jump to each line."""
    with output.open("w") as report:
        for path in sorted(counts):
            source = path.read_text().split("\n")
            for number in sorted(n for n, count in counts[path].items() if count == 0):
                report.write(f"{path}:{number}: {source[number - 1].strip()}\n")


def main() -> None:
    gcov, output, *objects = sys.argv[1:]
    counts = read_counts(gcov, objects)
    print_folders(counts)
    write_uncovered(counts, Path(output))
    print(f"\nThe lines that never ran are in {output}.")


if __name__ == "__main__":
    main()
