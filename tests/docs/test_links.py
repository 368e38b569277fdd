"""Every relative link in the manual leads to a file, and to a heading in it."""

import re
from pathlib import Path

from support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """GitHub lowercases a heading, drops its punctuation, and turns each space into a hyphen."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page: Path) -> list[str]:
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_relative_links_resolve():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert [page.name for page in PAGES if page not in linked] == ["README.md"]
