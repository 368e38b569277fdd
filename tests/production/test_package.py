"""What is installed works without the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import keysetd
from support.programs import ROOT, require

pytestmark = pytest.mark.xdist_group("package")


def sh(*command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def roots(tmp_path_factory) -> dict[str, Path]:
    """Built once, in a clone that is then removed: by `make install`, and from the package."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    require("dpkg-deb")
    folder = tmp_path_factory.mktemp("package")
    clone = folder / "clone"
    sh(require("git"), "clone", "--quiet", ROOT.as_uri(), clone)
    make = ["make", f"-j{os.cpu_count()}", "-C", clone, "CFLAGS=-O1"]
    sh(*make, "install", f"DESTDIR={folder}/made", "PREFIX=/usr")
    (folder / "made/etc/keysetd/environment").write_text("edited")
    sh(*make, "install", f"DESTDIR={folder}/made", "PREFIX=/usr")
    sh(*make, "deb")
    (package,) = clone.glob("build/keysetd_*.deb")
    sh("dpkg-deb", "--raw-extract", package, folder / "packaged")
    shutil.rmtree(clone)
    return {"made": folder / "made", "packaged": folder / "packaged"}


@pytest.mark.parametrize("how", ["made", "packaged"])
def test_demo_and_migrate(roots, how, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keysetd, "BINARY", roots[how] / "usr/bin/keysetd")
    with keysetd.Keysetd(command=("demo", "--listen", "127.0.0.1:0")) as demo:
        assert len(demo.get("/space/1/children").page["data"]) == 20
        assert demo.get("/").headers.get_content_type() == "text/html"

    settings = roots[how] / "etc/keysetd/keysetd.yaml"
    env = {"KEYSETD_DATABASE_URL": "sqlite:new.db"}
    keysetd.run("migrate", "up", "--create-tables", config=settings, env=env)
    assert b"CREATE INDEX" in Path("new.db").read_bytes()


def test_settings_are_private_and_are_kept(roots):
    assert (roots["made"] / "etc/keysetd/environment").read_text() == "edited"
    assert (roots["packaged"] / "etc/keysetd/environment").stat().st_mode & 0o077 == 0
    assert "/etc/keysetd/keysetd.yaml" in (roots["packaged"] / "DEBIAN/conffiles").read_text()


def test_the_image_installs_what_the_package_depends_on(roots):
    depends = re.search("^Depends: (.*)", (roots["packaged"] / "DEBIAN/control").read_text(), re.M)
    names = {each.split()[0] for each in depends[1].split(",")} - {"libc6"}
    assert "libpq5" in names
    if 'VERSION_ID="12"' in Path("/etc/os-release").read_text():  # as the image is
        assert names <= set((ROOT / "Dockerfile").read_text().split())


def test_the_program_is_hardened(roots, tmp_path):
    program = roots["packaged"] / "usr/bin/keysetd"
    facts = sh("readelf", "--wide", "--dynamic", "--segments", "--dyn-syms", program)
    for sign in ("NOW PIE", "GNU_RELRO", "__stack_chk_fail", r"GNU_STACK.* RW  "):
        assert re.search(sign, facts), sign
    # FORTIFY leaves no trace where the compiler has proved every copy safe.
    sh("make", "-C", ROOT, f"BUILD={tmp_path}", "CFLAGS=-O2 -E -dM", f"{tmp_path}/server/log.o")
    assert "#define __USE_FORTIFY_LEVEL 2" in (tmp_path / "server/log.o").read_text()


def test_the_manual_has_every_command(roots):
    manual = (roots["made"] / "usr/share/man/man1/keysetd.1").read_text()
    commands = re.findall(r"^  keysetd ([a-z]+)", keysetd.run("--help").stdout, re.M)
    assert commands and "@" not in manual
    assert [name for name in commands if not re.search(f'^.B[IR] "?{name} ', manual, re.M)] == []


def test_systemd_accepts_the_unit_and_rates_it_safe(roots, tmp_path):
    unit = tmp_path / "keysetd.service"
    text = (roots["made"] / "usr/lib/systemd/system/keysetd.service").read_text()
    unit.write_text(text.replace("=/usr/bin/", f"={roots['made']}/usr/bin/"))
    analyze = require("systemd-analyze")
    sh(analyze, "verify", "--man=no", "--recursive-errors=no", unit)
    sh(analyze, "security", "--offline=yes", "--threshold=20", unit)
