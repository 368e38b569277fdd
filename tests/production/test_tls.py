"""With `sslrootcert`, a database must prove who it is."""

import subprocess
from pathlib import Path

from production import mishaps
from production.rig import ANN, assert_refused, assert_walks, configuration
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
    assert_distrusts(through("127.0.0.1", f"?sslrootcert={right}"), "certificate", "host")
