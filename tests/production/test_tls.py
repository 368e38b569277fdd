"""A database connection has all the TLS that was asked for or is available."""

import os
import subprocess
from pathlib import Path

from production import mishaps
from production.rig import ANN, assert_refused, assert_walks, configuration
from support import keysetd
from support.databases import only_on
from support.programs import require


def certificate(folder: Path, name: str, host: str) -> Path:
    """Self-signed, with its key beside it, and with the same owner as the folder."""
    public, private = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName={host}"
    command = [require("openssl"), *request.split(), "-out", public, "-keyout", private]
    subprocess.run(command, check=True, capture_output=True, user=folder.stat().st_uid)
    return public


@only_on("postgres", "mariadb", "mysql")
def test_only_the_right_certificate_for_the_right_name_will_do(filled, serve):
    right, other = (certificate(filled.server.folder, name, "DNS:localhost") for name in "ab")

    def through(host: str, query: str):
        url = filled.url.replace("127.0.0.1", host) + query
        return serve(configuration(filled) | {"database": url})

    def assert_distrusts(server, *causes: str):
        assert_refused(server.get("/items", ANN), 503, "database_unavailable")
        assert any(cause in server.output.lower() for cause in causes)

    # MySQL comes with a certificate of its own; the others speak only plain text so far.
    assert_distrusts(through("localhost", f"?sslrootcert={right}"), "ssl")

    key = right.with_suffix(".key")
    options = [f"--ssl-cert={right}", f"--ssl-key={key}"]
    if filled.is_postgres:
        options = ["--ssl=on", f"--ssl_cert_file={right}", f"--ssl_key_file={key}"]
    with mishaps.stopped(filled, *options):
        pass

    assert_walks(through("localhost", f"?sslrootcert={right}"))
    assert_walks(through("127.0.0.1", "?sslmode=prefer"))
    assert_distrusts(through("localhost", f"?sslrootcert={other}"), "certificate")
    assert_distrusts(through("localhost", "?sslmode=verify-full"), "certificate")
    # Connector/C 3.4 skips the name for this host, and must not skip the CA too.
    assert_walks(through("127.0.0.1", f"?sslmode=verify-ca&sslrootcert={right}"))
    for mode in ("verify-ca", "require"):
        distrustful = through("127.0.0.1", f"?sslmode={mode}&sslrootcert={other}")
        assert_distrusts(distrustful, "certificate")
    for query in (f"?sslrootcert={right}", "?sslmode=verify-full"):
        try:
            server = through("127.0.0.1", query)
        except AssertionError as refusal:  # Connector/C 3.4 would not check this host.
            assert filled.is_mysql and "write localhost" in str(refusal)
        else:
            assert_distrusts(server, "certificate", "host")


@only_on("postgres")
def test_postgres_gets_no_less_tls_than_it_offers(filled, serve, tmp_path):
    public = certificate(filled.server.folder, "server", "DNS:localhost")
    broken = configuration(filled)
    broken["database"] += f"?sslmode=prefer&sslcert={public}&sslkey={tmp_path}/lost.key"
    with mishaps.stopped(filled, "--ssl=off"):
        pass
    with keysetd.Keysetd(broken) as server:
        assert_walks(server)

    options = [f"--ssl_cert_file={public}", f"--ssl_key_file={public.with_suffix('.key')}"]
    with mishaps.stopped(filled, "--ssl=on", *options):
        pass
    encrypted = (
        "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)"
        " WHERE application_name = 'keysetd' AND datname = current_database()"
    )

    # This is what the unit's ProtectHome leaves of a home. Root must give up its right to look in.
    (tmp_path / "home").mkdir(mode=0)
    unprivileged = ["--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    command = (*unprivileged, keysetd.BINARY, "serve")
    server = serve(configuration(filled), {"HOME": tmp_path / "home"}, command, require("setpriv"))
    assert_walks(server)
    assert filled.query(encrypted) == [(True,)]
    (tmp_path / "home").chmod(0o700)

    (tmp_path / "home/.postgresql").mkdir()
    (tmp_path / "home/.postgresql/root.crt").write_text("This is no certificate.")
    for server, cause in [
        (serve(broken), "lost.key"),
        (serve(configuration(filled), {"HOME": tmp_path / "home"}), "root.crt"),
    ]:
        assert_refused(server.get("/items", ANN), 503, "database_unavailable")
        assert cause in server.output
