"""File objects, keys and failures."""

import errno
import io
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy
from support import CHUNK, flip_bit, names_here, needs_age, read, write

import aes_cluster
from aes_cluster.numpy import load_file, save_file

ARRAYS = {"a": np.arange(10)}


@pytest.mark.parametrize("sizes", [[], [CHUNK], [1, CHUNK - 1, 0, 7, 5_000_000, CHUNK, 3]])
def test_writes_of_any_size_make_a_file_that_the_program_decrypts(sizes, program):
    pieces = [os.urandom(size) for size in sizes]
    write("out.enc", b"what was there before")
    with aes_cluster.open("out.enc", "wb") as file:
        for piece in pieces:
            assert file.write(piece) == len(piece)
        assert (file.tell(), file.seekable()) == (sum(sizes), False)
        assert read("out.enc") == b"what was there before"
    program("decrypt", "--input", "out.enc")
    assert Path("out").read_bytes() == read("out.enc") == b"".join(pieces)
    with pytest.raises(ValueError, match="closed"):
        file.write(b"late")


def test_a_reader_seeks_as_a_plain_file_does():
    data = os.urandom(5 * CHUNK + 11)
    write("out", data)
    with aes_cluster.open("out") as ours, io.BytesIO(data) as plain:
        for offset, whence, size in [(7, 0, 9), (CHUNK, 1, 3 * CHUNK), (-5, 2, 99), (9, 2, 1), (1, 0, -1)]:
            assert ours.seek(offset, whence) == plain.seek(offset, whence)
            assert ours.read(size) == plain.read(size)


def test_h5py_and_numpy_take_them(program):
    values = np.random.default_rng(1).random((300, 400))
    with h5py.File("run.h5", "w") as file:
        file.create_dataset("field", data=values, chunks=(10, 400), compression="gzip")
    program("--input", "run.h5")
    with aes_cluster.open("run.h5.enc", "rb") as stream, h5py.File(stream) as file:
        assert np.array_equal(file["field"][100:200], values[100:200])
    for save, pick in [(np.save, lambda found: found), (np.savez, lambda found: found["arr_0"])]:
        with aes_cluster.open("out", "wb") as stream:
            save(stream, values)
        with aes_cluster.open("out") as stream:
            assert not isinstance(stream, io.BufferedReader)  # or NumPy 1.24.0 asks for its descriptor
            assert np.array_equal(pick(np.load(stream)), values)


def test_no_unauthenticated_byte_is_read_and_no_false_end():
    write("out", b"x" * (9 * CHUNK + 100))
    flip_bit("out", 5)
    buffer = bytearray(b"y" * 8 * CHUNK)
    with aes_cluster.open("out") as file, pytest.raises(aes_cluster.DamagedError, match="chunk 0"):
        file.readinto(buffer)
    assert buffer[:CHUNK] == b"y" * CHUNK
    os.truncate("out", Path("out").stat().st_size - 100)
    with aes_cluster.open("out") as file:
        for reach_the_end in (lambda: file.seek(0, 2), lambda: (file.seek(9 * CHUNK), file.read(1))):
            with pytest.raises(aes_cluster.DamagedError, match="truncated"):
                reach_the_end()


@pytest.mark.parametrize("first", [0, 5])
def test_reading_all_the_rest_holds_one_copy(first):
    write("out", data := os.urandom(8 << 20), sync=False)
    with aes_cluster.open("out") as file:
        file.read(first)
        tracemalloc.start()
        rest = file.read()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (rest == data[first:], file.read()) == (True, b"")
    assert peak < 1.1 * len(data)


@pytest.mark.parametrize("encoding", [None, "utf-8-sig", "utf-16", "utf-32", "utf-16-be"])
def test_text_comes_back_as_it_was_written(encoding):
    text = "\ufeffgröße\r\none\rtwo\n"
    with aes_cluster.open("out", "wt", encoding=encoding) as file:
        file.write(text[:3])
        file.write(text[3:])
    assert read("out") == text.encode(encoding or "utf-8")
    with aes_cluster.open("out", "rt", encoding=encoding) as file:
        assert file.read() == text


def test_text_is_translated_on_request():
    with aes_cluster.open("out", "wt", encoding="ascii", errors="replace", newline="\r\n") as file:
        file.write("ö\ntwo")
    with aes_cluster.open("out", "rt", newline=None) as file:
        assert list(file) == ["?\n", "two"]
    for mode, wrong in [
        ("wt", {"encoding": "none"}),
        ("wt", {"newline": "x"}),
        ("wb", {"encoding": "ascii"}),
    ]:
        with pytest.raises((LookupError, ValueError), match=r"encoding|newline"):
            aes_cluster.open("out", mode, **wrong)
    assert (names_here(), read("out")) == (["out"], b"?\r\ntwo")


def test_an_open_file_outlasts_a_change_of_folder(program, monkeypatch):
    Path("data").write_bytes(data := os.urandom(20 * CHUNK))
    program("--input", "data", "--split", "64K")
    with aes_cluster.open("data.enc.parts") as parts, aes_cluster.open("out", "wb") as file:
        monkeypatch.chdir("..")
        file.write(parts.read())
    assert read("work/out") == data


def test_a_failed_write_is_final_even_if_it_is_caught():
    script = """if True:
        import aes_cluster, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        file = aes_cluster.open("out", "wb")
        for step in (lambda: file.write(bytes(200_000)), lambda: file.write(b"x"), file.close):
            try: step()
            except aes_cluster.FileError as error: print(error.errno)"""
    printed = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout
    assert (printed.split(), names_here()) == ([str(errno.EFBIG)] * 3, [])


def test_one_process_writes_a_file_at_a_time():
    with aes_cluster.open("out", "wb") as file:
        with pytest.raises(aes_cluster.Error, match="another job is writing it"):
            save_file(ARRAYS, "out")
        child = os.fork()
        if child == 0:
            try:
                file.write(b"child")
            except aes_cluster.UsageError:
                file.abandon()
                os._exit(0)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        file.write(b"parent")
    assert read("out") == b"parent"


def test_a_file_gets_the_usual_mode_and_any_name():
    before = os.umask(0o027)
    try:
        for name in ("-", b"\xff"):
            write(name, b"data")
            assert (read(name), Path(os.fsdecode(name)).stat().st_mode & 0o777) == (b"data", 0o640)
        Path("-").chmod(0o600)
        write("-", b"data")
        assert Path("-").stat().st_mode & 0o777 == 0o600
    finally:
        os.umask(before)


def test_failures_have_their_types_and_the_programs_messages():
    write("out", b"data", context="run 7")
    safetensors.numpy.save_file(ARRAYS, "../plain")
    key_file = os.environ["AES_CLUSTER_KEY_FILE"]
    for error, words, call in [
        (FileNotFoundError, "none: cannot open it: No such file", lambda: read("none")),
        (FileNotFoundError, "none/out: cannot create it", lambda: write("none/out", b"")),
        (
            aes_cluster.WrongKeyError,
            "(?s)out: wrong key or context.*hint: .*fingerprint",
            lambda: read("out"),
        ),
        (aes_cluster.WrongKeyError, "wrong key", lambda: read("out", context="run 7", key=bytes(32))),
        (aes_cluster.UsageError, "none: cannot open it", lambda: read("out", key_file="none")),
        (aes_cluster.UsageError, "key_file is empty", lambda: write("new", b"", key_file="")),
        (aes_cluster.UsageError, "recipient is empty", lambda: write("new", b"", recipient=[])),
        (aes_cluster.UsageError, "not 5", lambda: write("new", b"", key=b"short")),
        (
            aes_cluster.UsageError,
            "cannot go with",
            lambda: write("new", b"", key=bytes(32), key_file=key_file),
        ),
        (aes_cluster.UsageError, "refusing to write there", lambda: save_file(ARRAYS, key_file)),
        (aes_cluster.UsageError, "is a directory", lambda: read(".")),
        (aes_cluster.UsageError, "'rb' or 'wb'", lambda: aes_cluster.open("out", "a")),
        (ValueError, "null byte", lambda: write("new", b"", context="a\0b")),
        (aes_cluster.UsageError, "cannot go with", lambda: read("out", key=bytes(32), identity="me")),
        (aes_cluster.UsageError, "plain: is not encrypted", lambda: load_file("../plain")),
        (aes_cluster.UsageError, "backend must be", lambda: load_file("out", backend="gpu")),
        (
            aes_cluster.SafetensorError,
            "not a safetensors",
            lambda: load_file("out", context="run 7", backend="pread"),
        ),
        (TypeError, "sync must be", lambda: write("new", b"", sync=None)),
        (TypeError, "keyfile", lambda: save_file(ARRAYS, "new", keyfile=key_file)),
        (TypeError, "use key_file", lambda: write("new", b"", key=key_file)),
    ]:
        with pytest.raises(error, match=words) as raised:
            call()
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (str(copy), getattr(copy, "errno", 0)) == (
            str(raised.value),
            getattr(raised.value, "errno", 0),
        )
    assert names_here() == ["out"]
    assert read("out", context="run 7", key=bytes(range(32))) == b"data"


def test_the_first_save_makes_the_default_key_and_says_so(monkeypatch, program):
    monkeypatch.delenv("AES_CLUSTER_KEY_FILE")
    write("other", b"", key=bytes(16))
    with pytest.raises(aes_cluster.UsageError, match="there is no default key"):
        read("other")
    with pytest.warns(aes_cluster.KeyWarning) as caught:
        save_file(ARRAYS, "out")
    assert "Back it up now" in str(caught[0].message)
    program("verify", "--input", "out")


@needs_age
def test_envelopes_pass_both_ways(program):
    subprocess.run("age-keygen -o me && age-keygen -y me >me.pub", shell=True, check=True)
    save_file(ARRAYS, "model.enc", recipient=Path("me.pub").read_text().strip())
    program("decrypt", "--input", "model.enc", "--identity", "me")
    with pytest.raises(aes_cluster.WrongKeyError, match=r"model\.enc\.key\.age"):
        load_file("model.enc")
    program("--input", "model", "--output", "theirs", "--recipients-file", "me.pub")
    assert np.array_equal(load_file("theirs", identity="me")["a"], ARRAYS["a"])
    write("stream", b"data", recipients_file=["me.pub"], envelope="apart")
    assert read("stream", identity=[Path("me")], envelope="apart") == b"data"


def test_it_needs_neither_mpi_nor_hdf5():
    script = "import aes_cluster; print(open('/proc/self/maps').read())"
    maps = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert "_native" in maps
    assert not any(library in maps for library in ("libmpi", "libhdf5", "libcuda"))
