"""What was compressed comes back without the program: by the manual's scripts, zstd, tar and pyzstd."""

import os
import subprocess
from pathlib import Path

import pytest
from other_readers import MIB, SLAB_BYTES, check, script
from samples import make_folder, noise, run_program, text

KEY_FILE, DATA, ENCRYPTED = Path("key"), Path("data"), Path("data.enc")


def recover(sealed: bytes, *context: str) -> subprocess.CompletedProcess:
    return subprocess.run([*script("recover.py"), KEY_FILE, *context], input=sealed, capture_output=True)


def recover_tree(tree: str, output: str) -> subprocess.CompletedProcess:
    return subprocess.run([*script("recover_tree.py"), KEY_FILE, tree, output], capture_output=True)


@pytest.mark.parametrize("size", [0, 1, SLAB_BYTES // 2, SLAB_BYTES, 2 * SLAB_BYTES + 1])
def test_a_file_comes_back(size):
    DATA.write_bytes(text(size))
    run_program("--input", "data", "--compress")
    assert check(KEY_FILE, ENCRYPTED, DATA) == 1
    assert ENCRYPTED.stat().st_size < 200 + size // 10


def test_parts_come_back_with_a_short_key_a_context_and_data_that_does_not_shrink():
    KEY_FILE.write_text(bytes(range(16)).hex())
    DATA.write_bytes(text(3 * MIB) + noise(14 * MIB) + text(MIB))
    run_program("--input", "data", "--compress", "--split", "3M", "--context", "run 7")
    assert check(KEY_FILE, Path("data.enc.parts"), DATA, "run 7") == 1


def test_a_pack_comes_back():
    make_folder(DATA, 9 * MIB)
    run_program("--input", "data", "--pack", "--compress-level", "5")
    assert check(KEY_FILE, Path("data.tar.enc"), DATA) == 1


def test_a_tree_with_both_kinds_of_file_comes_back():
    make_folder(DATA, 9 * MIB)
    run_program("--input", "data", "--compress", "--context", "run 7")
    (DATA / "added").write_bytes(text(2 * MIB))
    run_program("--input", "data", "--update", "--context", "run 7")
    assert check(KEY_FILE, ENCRYPTED, DATA, "run 7") == 3


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_a_users_own_zstd_file_is_not_expanded(options):
    DATA.mkdir()
    own = DATA / "own.zst"
    own.write_bytes(subprocess.check_output(["zstd", "-c"], input=noise(2 * MIB)))
    run_program("--input", "data", *options)
    assert check(KEY_FILE, ENCRYPTED, DATA) == len(options)
    assert check(KEY_FILE, ENCRYPTED / "own.zst.enc", own) == len(options)


def test_the_scripts_fail_on_damage_and_on_a_wrong_context():
    make_folder(DATA, 9 * MIB)
    run_program("--input", "data", "--compress")
    large = ENCRYPTED / "sub/large.enc"
    sealed = large.read_bytes()
    assert recover(sealed).returncode == 0
    wrong = recover(sealed, "another")
    assert (wrong.returncode, wrong.stdout) == (1, b"")
    for damaged in (b"", sealed[:56], sealed[: 56 + 16400], sealed[:-1] + bytes([sealed[-1] ^ 1])):
        assert recover(damaged).returncode == 1
    large.write_bytes(sealed[:-1])
    assert recover_tree("data.enc", "restored").returncode == 1


@pytest.mark.parametrize("ending", ["exit 1", "kill -9 $$"])
def test_the_scripts_fail_if_zstd_does_and_need_it_only_for_what_is_compressed(ending, monkeypatch):
    DATA.mkdir()
    (DATA / "a").write_bytes(text(50_000))
    run_program("--input", "data", "--compress")
    run_program("--input", "data", "--output", "ordinary")
    Path("zstd").write_text(f"#!/bin/sh\ncat >/dev/null\n{ending}\n")
    Path("zstd").chmod(0o700)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    for failed in (recover((ENCRYPTED / "a.enc").read_bytes()), recover_tree("data.enc", "one")):
        assert failed.returncode == 1
        assert b"zstd failed" in failed.stderr
    assert recover(Path("ordinary/a.enc").read_bytes()).stdout == text(50_000)
    assert recover_tree("ordinary", "two").returncode == 0
