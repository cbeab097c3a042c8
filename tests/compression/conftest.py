"""Each test has an empty working folder, with a key in the file `key`."""

from pathlib import Path

import pytest
from samples import KEY


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("key").touch(0o600)
    Path("key").write_text(KEY.hex())
    monkeypatch.setenv("AES_CLUSTER_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "AES_CLUSTER_IDENTITY"):
        monkeypatch.delenv(name, raising=False)
