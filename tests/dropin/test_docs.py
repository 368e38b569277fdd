import re

from support.programs import ROOT


def test_the_worked_example_quotes_the_source():
    source = (ROOT / "api/bisheng/lists/assistants.c").read_text()
    page = (ROOT / "docs/adding-a-list.md").read_text()
    quotes = re.findall(r"```c\n(.*?)```", page, re.S)
    assert quotes and [quote for quote in quotes if quote not in source] == []
