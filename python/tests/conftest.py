"""Each test has an empty working folder, its own HOME and a key. AES_CLUSTER names the program."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    key = tmp_path / "key"
    key.touch(0o600)
    key.write_text(bytes(range(32)).hex())
    monkeypatch.setenv("AES_CLUSTER_KEY_FILE", str(key))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "AES_CLUSTER_IDENTITY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts a background job with this signal ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def program():
    path = Path(
        os.environ.get("AES_CLUSTER") or shutil.which("aes_cluster") or pytest.fail("set AES_CLUSTER")
    )
    path = path.absolute()

    def run(*arguments):
        subprocess.run([path, *arguments, "--quiet", "--backend", "cpu"], check=True)

    return run
