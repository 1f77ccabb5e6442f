"""The dashboard behind a real nginx, with and without TLS."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import PUBLIC_NAME, watched
from tests.servers import free_port, wait_until

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs" / "dashboard.md"


@pytest.fixture(scope="module")
def proxies(site, tmp_path_factory):
    """The addresses of a bare ``proxy_pass``, and of the manual's own lines."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    folder, plain, secure = tmp_path_factory.mktemp("nginx"), free_port(), free_port()
    certificate = "-x509 -newkey rsa:2048 -nodes -keyout cutline.key -out cutline.crt -subj /CN=x"
    subprocess.run(
        ["openssl", "req", *certificate.split()], cwd=folder, check=True, capture_output=True
    )
    manual = re.search("```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{secure}",
        "cutline.example.com": PUBLIC_NAME,
        "/etc/ssl": str(folder),
        "http://127.0.0.1:8050": site.address,
    }.items():
        manual = manual.replace(theirs, ours)
    scratch = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off;\n"
        + "".join(f"{name}_temp_path {name};\n" for name in scratch)
        + f"server {{ listen 127.0.0.1:{plain}; location / {{ proxy_pass {site.address}; }} }}\n"
        + f"{manual}}}"
    )

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", secure)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_until(listening, 20)
            yield {"http": plain, "https": secure}
        finally:
            nginx.terminate()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_pages_and_their_callbacks_work_behind_nginx(proxies, browser, scheme):
    with watched(browser, ignore_https_errors=True) as page:
        page.goto(f"{scheme}://{PUBLIC_NAME}:{proxies[scheme]}/segments?model=low")
        expect(page.locator("h1")).to_have_text("low has no segments.")
        assert page.faults == []
