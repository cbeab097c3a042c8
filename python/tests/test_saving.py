"""A good file is replaced only by a good one, which the same people can open."""

import contextlib
import gzip
import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support import make_identity, names_here, needs_age, read, write

import aes_cluster

ACL = "system.posix_acl_access"


@contextlib.contextmanager
def keeps_aside(cause, data):
    """The block leaves "out" as it was, and the data under a name that the warning gives."""
    write("out", b"old")
    with pytest.warns(RuntimeWarning, match=f"out {cause}") as caught:
        yield
    [kept] = Path().glob("out.unclosed-*")
    assert kept.name in str(caught[0].message)
    assert (read("out"), read(kept), len(names_here())) == (b"old", data, 2)
    kept.unlink()


@pytest.mark.parametrize("wrap", [contextlib.nullcontext, contextlib.closing, io.BufferedWriter, lambda f: f])
def test_only_the_clean_end_of_its_block_publishes(wrap):
    write("out", b"old")
    with pytest.raises(ZeroDivisionError), aes_cluster.open("out", "wb") as file, wrap(file) as inner:
        inner.write(bytes(100_000))
        inner.write(1 / 0)
    with aes_cluster.open("out", "wb") as file:
        with wrap(file) as inner:
            inner.write(b"new")
        assert read("out") == b"old"
    assert (names_here(), read("out")) == (["out"], b"new")


def test_text_is_saved_whole_or_not_at_all():
    write("out", b"old")
    with pytest.raises(ZeroDivisionError), aes_cluster.open("out", "wt") as file:
        file.write("half")
        file.close()
        with pytest.raises(ValueError, match="closed"):
            file.write("late")
        raise ZeroDivisionError
    assert (names_here(), read("out")) == (["out"], b"old")
    file = aes_cluster.open("out", "wt")
    file.write("new")
    file.close()
    assert read("out") == b"new"


def test_a_file_that_may_not_be_whole_is_kept_under_another_name():
    with keeps_aside("was never closed", b"half"):
        aes_cluster.open("out", "wb").write(b"half")
    with keeps_aside("was never closed", b"half"):
        aes_cluster.open("out", "wt").write("half")
    with keeps_aside("was never closed", b"half"):
        io.TextIOWrapper(io.BufferedWriter(aes_cluster.open("out", "wb")), "ascii").write("half")
    with (
        keeps_aside("was closed while KeyError", b"half"),
        pytest.raises(KeyError),
        io.BufferedWriter(aes_cluster.open("out", "wb")) as file,
    ):
        file.write(b"half")
        raise KeyError
    with (
        keeps_aside("was left by SystemExit", b"half"),
        pytest.raises(SystemExit),
        aes_cluster.open("out", "wb") as file,
    ):
        file.write(b"half")
        sys.exit(0)


def test_a_handler_of_an_exception_can_save():
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        file = aes_cluster.open("out", "wb")
        file.write(b"last state")
        file.close()
    assert read("out") == b"last state"


@needs_age
def test_what_is_open_when_python_ends_is_kept_with_its_envelope():
    recipient = make_identity()
    write("out", b"old", recipient=recipient)
    script = f"""if True:
        import aes_cluster, gzip, os, sys
        file = aes_cluster.open("out", "wb", recipient="{recipient}")
        if os.fork() == 0:
            sys.exit()
        os.wait()
        with gzip.open(file, "wb") as packed:
            packed.write(b"new")
        os.chdir("..")"""
    ended = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    [kept] = Path().glob("out.unclosed-????????")
    assert ended.stderr.count(kept.name) == 1
    assert gzip.decompress(read(kept, identity="../me")) == b"new"
    assert read("out", identity="../me") == b"old"


def acl_that_lets_in(user):
    """The owner may write, and that user alone may read."""
    entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_save_keeps_the_mode_and_the_group(mode):
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    write("out", b"old")
    os.chown("out", -1, group)
    Path("out").chmod(mode)
    write("out", b"new")
    assert (Path("out").stat().st_gid, Path("out").stat().st_mode & 0o777) == (group, mode)


@needs_age
def test_a_save_keeps_the_acl_and_gains_none():
    recipient = make_identity()
    write("shared", b"old", recipient=recipient)
    write("closed", b"old")
    Path("closed").chmod(0o640)
    os.setxattr("shared", ACL, acl_that_lets_in(1234))
    os.setxattr(".", "system.posix_acl_default", acl_that_lets_in(5678))
    with pytest.warns(aes_cluster.KeyWarning, match="old envelope is kept"):
        write("shared", b"new", recipient=recipient)
    write("closed", b"new")
    assert os.getxattr("shared", ACL) == os.getxattr("shared.key.age", ACL) == acl_that_lets_in(1234)
    assert ACL not in os.listxattr("closed")


@needs_age
def test_a_save_replaces_no_other_files_envelope():
    recipient = make_identity()
    write("first", b"1", recipient=recipient, envelope="first.age")
    write("second", b"2", recipient=recipient)
    for path, envelope in [("new", "first.age"), ("second", "first.age"), ("first", "second.key.age")]:
        with pytest.raises(aes_cluster.Error, match="only key to other data"):
            write(path, b"", recipient=recipient, envelope=envelope)
    assert names_here() == ["first", "first.age", "second", "second.key.age"]
    for data in (b"again", b"and again"):
        with pytest.warns(aes_cluster.KeyWarning, match="old envelope is kept"):
            write("first", data, recipient=recipient, envelope="first.age")
        assert read("first", identity="../me", envelope="first.age") == data


@needs_age
def test_an_identity_alone_chooses_no_key():
    recipient = make_identity()
    with pytest.raises(aes_cluster.UsageError, match="an identity only opens envelopes"):
        write("out", b"", identity="../me")
    assert names_here() == []
    both_ways = {"identity": "../me", "recipient": recipient}
    write("out", b"data", **both_ways)
    write("more", b"data", identity="../me", key_file="out.key.age")
    assert read("more", identity="../me", envelope="out.key.age") == b"data"


@needs_age
def test_a_file_of_a_tree_is_part_of_it(program):
    Path("data/sub").mkdir(parents=True)
    for name in ("a", "b"):
        Path("data/sub", name).write_text(name)
    update = ("--input", "data", "--update", "--recipient", make_identity(), "--identity", "../me")
    program(*update)
    member = Path("data.enc/sub/a.enc")
    old = member.read_bytes()
    assert read(member, identity="../me") == b"a"
    for path in (member, "data.enc/new"):
        with pytest.raises(aes_cluster.UsageError, match="inside the encrypted tree"):
            write(path, b"")
    Path("data/sub/a").write_text("changed")
    program(*update)
    assert read(member, identity="../me") == b"changed"
    member.write_bytes(old)
    with pytest.raises(aes_cluster.DamagedError, match="swapped or replaced"):
        read(member, identity="../me")
