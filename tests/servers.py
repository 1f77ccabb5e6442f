"""Servers that tests start on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

PASSWORD = "hunter2-secret"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


@contextmanager
def webhook():
    """``messages`` holds what it accepted.

    Set ``status`` to make it refuse all, ``accepts`` to refuse some, and ``delay`` to slow it.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status if server.accepts(body) else 400
            (server.messages if status == 200 else server.refused).append(
                body | {"path": self.path}
            )
            time.sleep(server.delay)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"requestId": "1"}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.refused, server.status = [], [], 200
        server.accepts, server.delay = lambda _: True, 0
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mail_server():
    """Its port, and a list of the recipients and the mail for each that arrives."""
    from aiosmtpd.controller import Controller
    from aiosmtpd.smtp import AuthResult

    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mail = message_from_bytes(envelope.content, policy=policy.default)
            mails.append((envelope.rcpt_tos, mail))
            return "250 OK"

    server = Controller(
        Inbox(),
        hostname="127.0.0.1",
        port=free_port(),
        auth_require_tls=False,
        authenticator=lambda *_: AuthResult(success=True),
    )
    server.start()
    try:
        yield server.port, mails
    finally:
        server.stop()


@contextmanager
def pgbouncer(database_url):
    """The URL of a transaction pooler whose clients all share one session of the database."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"team" "{PASSWORD}"\n')
        Path(folder, "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(database_url).port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, "-q", "pool.ini"], user=user, cwd=folder) as process:
            try:
                wait_until(listening, 20)
                yield f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres"
            finally:
                process.kill()


@contextmanager
def postgres_server():
    programs = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not any(programs):
        pytest.skip("PostgreSQL is not installed")
    binaries, port = Path(next(filter(None, programs))).parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [binaries / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "team",
            "-A",
            "scram-sha-256",
            "--pwfile",
            f"{folder}/password",
            "--no-sync",
        )
        run("pg_ctl", "-o", f"-p {port} -h 127.0.0.1 -k {folder}", "start")
        try:
            yield f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def s3_server():
    """The environment variables that reach it, and its one bucket."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "test-key", "aws_secret_access_key": "test-secret"}
    environment = {name.upper(): value for name, value in keys.items()}
    environment |= {
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true",
    }
    environment |= {"AWS_EC2_METADATA_DISABLED": "true"}
    try:
        storage = boto3.resource("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
        yield environment, storage.create_bucket(Bucket="lake")
    finally:
        server.stop()
