"""Files that the program has compressed."""

import io
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import flip_bit, read

import aes_cluster
from aes_cluster.numpy import load_file, safe_open

FRAME = 4 << 20
SLAB = 2 * FRAME


def digits(size):
    """They shrink to about half."""
    return random.Random(size).randbytes(size // 2 + 1).hex().encode()[:size]


@pytest.fixture
def data(program):
    Path("data").write_bytes(found := digits(2 * SLAB + 70_000))
    program("--input", "data", "--compress")
    assert Path("data.enc").stat().st_size < 0.7 * len(found)
    return found


@pytest.fixture
def arrays():
    values = np.random.default_rng(1).integers(0, 16, 2 * SLAB, np.uint8)
    found = {"a": values[:1000], "b": values.reshape(4096, -1), "c": values[-1000:], "empty": values[:0]}
    safetensors.numpy.save_file(found, "model", {"step": "7"})
    return found


@pytest.mark.parametrize("size", [0, 1, FRAME, SLAB, SLAB + 1])
@pytest.mark.parametrize("options", [[], ["--split", "1M"]])
def test_they_are_read_whole(size, options, program):
    Path("data").write_bytes(data := digits(size))
    program("--input", "data", "--compress", "--context", "run 7", *options)
    path = "data.enc.parts" if options else "data.enc"
    assert read(path, context="run 7") == data
    with pytest.raises(aes_cluster.WrongKeyError):
        read(path)


def test_a_reader_seeks_as_a_plain_file_does(data):
    steps = [(7, 0, 9), (FRAME - 20, 1, 10), (SLAB - 1, 0, 2), (-5, 2, 99), (9, 2, 1), (3, 0, SLAB + FRAME)]
    with aes_cluster.open("data.enc") as ours, io.BytesIO(data) as plain:
        for offset, whence, size in [*steps, (-SLAB, 1, 0), (1, 0, -1)]:
            assert ours.seek(offset, whence) == plain.seek(offset, whence)
            assert ours.read(size) == plain.read(size)
            assert ours.tell() == plain.tell()


def test_small_reads_and_lines_join_up(program):
    lines = [f"line {number}\n" for number in range(800_000)]
    Path("text").write_text("".join(lines))
    program("--input", "text", "--compress")
    with aes_cluster.open("text.enc", "rt") as file:
        assert list(file) == lines
    with aes_cluster.open("text.enc") as file:
        assert b"".join(iter(lambda: file.read(1001), b"")) == Path("text").read_bytes()


def test_many_threads_read_at_once(data):
    def read_ranges(seed):
        choices = random.Random(seed)
        with aes_cluster.open("data.enc") as file:
            for _ in range(10):
                start, size = file.seek(choices.randrange(len(data))), choices.choice([1, 50_000, FRAME + 1])
                assert file.read(size) == data[start : start + size]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read_ranges, range(8)))


@pytest.mark.parametrize("options", [[], ["--split", "1M"]])
def test_tensors_are_loaded(arrays, options, program):
    program("--input", "model", "--compress", *options)
    path = "model.enc.parts" if options else "model.enc"
    loaded = load_file(path)
    assert loaded.keys() == arrays.keys()
    assert all(np.array_equal(loaded[name], array) for name, array in arrays.items())
    with safe_open(path, "np") as file, ThreadPoolExecutor(8) as pool:
        assert file.metadata() == {"step": "7"}
        starts = range(0, 4096, 100)
        slices = pool.map(lambda start: file.get_slice("b")[start : start + 150], starts)
        for start, rows in zip(starts, slices, strict=True):
            assert np.array_equal(rows, arrays["b"][start : start + 150])


def test_damage_costs_its_frame_and_no_other(data):
    flip_bit("data.enc", Path("data.enc").stat().st_size * 3 // 8)  # in the middle of the second frame
    with aes_cluster.open("data.enc") as file:
        for start in (FRAME, SLAB - 1):
            file.seek(start)
            with pytest.raises(aes_cluster.DamagedError):
                file.read(1)
        file.seek(0)
        assert file.read(FRAME) == data[:FRAME]
        file.seek(SLAB)
        assert file.read() == data[SLAB:]
    with pytest.raises(aes_cluster.DamagedError):
        read("data.enc")


def test_damage_fails_only_the_tensors_in_its_frame(arrays, program):
    program("--input", "model", "--compress")
    flip_bit("model.enc", Path("model.enc").stat().st_size * 3 // 8)
    with pytest.raises(aes_cluster.DamagedError):
        load_file("model.enc")
    with safe_open("model.enc", "np") as file:
        with pytest.raises(aes_cluster.DamagedError):
            file.get_tensor("b")
        assert all(np.array_equal(file.get_tensor(name), arrays[name]) for name in "ac")


@pytest.mark.parametrize("length", [-1, -100_000, 56 + 16400, 56])
def test_a_file_that_has_lost_its_end_is_refused(length, arrays, program):
    program("--input", "model", "--compress")
    os.truncate("model.enc", length % Path("model.enc").stat().st_size)
    for load in (read, load_file):
        with pytest.raises(aes_cluster.DamagedError):
            load("model.enc")
