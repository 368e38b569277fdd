"""The tutorial runs as printed, and the reference pages keep up with the source."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from support.keysetd import BINARY, SANITIZER_REPORT, TIMEOUT_SECONDS, environment
from support.programs import ROOT, free_port, require


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


def test_the_tutorial_prints_what_it_says(tmp_path):
    for program in ("sqlite3", "curl", "jq", "openssl"):
        require(program)
    page = (ROOT / "docs/tutorial.md").read_text()
    # 8080 may be someone else's: the script gets a free port, and so does what `init` prints.
    port = free_port()
    script = "".join(blocks(page, "sh")).replace(":8080", f":{port}")
    script, edits = re.subn(r"(keysetd init .*) >", rf"\1 | sed s/:8080/:{port}/ >", script)
    assert edits == 1
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=tmp_path,
        env=environment({"PATH": path, "no_proxy": "*"}),
        stdout=(tmp_path / "output").open("w"),
        start_new_session=True,
    ) as shell:
        try:
            shell.wait(TIMEOUT_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert (tmp_path / "output").read_text() == "".join(blocks(page, "text"))
    assert shell.returncode == 0
    assert not SANITIZER_REPORT.search((tmp_path / "keysetd.log").read_text())


def c_source() -> str:
    folders = re.search(r"^FOLDERS := (.*)", (ROOT / "Makefile").read_text(), re.M)[1].split()
    return "".join(file.read_text() for name in folders for file in (ROOT / name).rglob("*.c"))


def settings(source: str, section: str, prefix: str = "") -> dict[str, str | None]:
    """Returns each setting's dotted name and its default, from a section's table in the source."""
    pattern = rf"ks_section (?:ks_)?{section}_section = \{{.*?\[\]\)\{{(.*?)\{{0\}}"
    table = re.search(pattern, source, re.S)
    assert table, f"no table of settings is named {section}_section"
    found = {}
    for row in re.findall(r"\{(.*?)\}", table[1], re.S):
        name = prefix + re.search(r"(\w+),\s+\w*read_\w+\)", row)[1]
        default, inner = re.search(r'"(.+)"', row), re.search(r"&(?:ks_)?(\w+)_section", row)
        found[name] = default and default[1]
        found |= settings(source, inner[1], name + ".") if inner else {}
    return found


def all_settings() -> dict[str, str | None]:
    """Returns the server's settings, and the one that each list provider adds at the top level."""
    source = c_source()
    found = settings(source, "config")
    added = r'ks_setting\)\{\s*\.name = "(\w+)",[^}]*?&(?:ks_)?(\w+)_section'
    for name, section in re.findall(added, source):
        found[name] = None
        if name != "lists":  # A list's settings have their own page.
            found |= settings(source, section, name + ".")
    return found


def test_each_setting_has_an_entry_with_its_default():
    declared = all_settings()
    page = (ROOT / "docs/configuration.md").read_text()
    entries = dict(re.findall(r"^### (\S+)\n(.*?)(?=^#|\Z)", page, re.M | re.S))
    assert entries.keys() == declared.keys()
    for name, default in declared.items():
        last = entries[name].strip().splitlines()[-1]
        assert last == f"Default: `{default}`." if default else re.match("Default|Required", last)


def test_each_error_code_is_listed():
    sent = re.findall(r'\{(?:\.status = )?([45]\d\d),\s+(?:\.code = )?"([a-z_]+)"', c_source())
    listed = re.findall(r"^\| (\d+) \| `(\w+)`", (ROOT / "docs/http.md").read_text(), re.M)
    assert sent and set(sent) == set(listed)
