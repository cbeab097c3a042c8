"""NumPy's files, held against the real safetensors package and the program."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from support import CHUNK, flip_bit, names_here, places_in, read, spoil_all_but

import aes_cluster
from aes_cluster.numpy import load_file, safe_open, save_file

PLAIN_TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64"
SMALL_FLOATS = "bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"


def noise(shape, dtype="float32"):
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    top = 2 if dtype == np.dtype(bool) else 256
    size = int(np.prod(shape)) * dtype.itemsize
    return np.random.default_rng(size).integers(0, top, size, np.uint8).view(dtype).reshape(shape)


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape), name
        assert found[name].tobytes() == array.tobytes(), name


def plaintext_of(path):
    with aes_cluster.open(path) as file:
        return file.read()


@pytest.fixture
def arrays():
    found = {name: noise((3, 1001), name) for name in PLAIN_TYPES.split()}
    found |= {"scalar": noise(()), "empty": noise((0, 3)), 'é\n"': noise((2,)), "large": noise((3_000_001,))}
    return found | {"shared": found["int8"]}


def test_the_program_decrypts_to_the_very_bytes_of_safetensors(arrays, program):
    arrays |= {name: noise((7,), name) for name in SMALL_FLOATS.split()}
    save_file(arrays, "model.enc", {"format": "np"}, context="run 7")
    program("decrypt", "--input", "model.enc", "--context", "run 7")
    assert Path("model").read_bytes() == safetensors.numpy.save(arrays, {"format": "np"})
    assert_same(load_file("model.enc", context="run 7"), arrays)


@pytest.mark.parametrize("options", [[], ["--split", "1M"]])
def test_what_the_program_encrypts_is_loaded(arrays, program, options):
    safetensors.numpy.save_file(arrays, "model", {"a": "1", "b": "é"})
    program("--input", "model", *options)
    path = Path("model.enc.parts" if options else "model.enc")
    assert_same(load_file(path), arrays)
    with safe_open(path) as ours, safetensors.safe_open("model", "np") as theirs:
        assert (ours.keys(), ours.metadata()) == (theirs.keys(), theirs.metadata())
        assert (
            list(ours.get_tensors()) == ours.offset_keys() == list(places_in(Path("model").read_bytes())[1])
        )
        assert (ours.get_slice("int16").get_shape(), ours.get_slice("int16").get_dtype()) == (
            [3, 1001],
            "I16",
        )
        assert ours.get_tensor("large").flags.writeable
        with pytest.raises(aes_cluster.SafetensorError, match="no tensor called 'other'"):
            ours.get_tensor("other")
    with pytest.raises(aes_cluster.SafetensorError, match="closed"):
        ours.get_tensor("large")


def test_arrays_of_any_layout_keep_their_values():
    grid = noise((40, 50))
    frozen = np.frombuffer(b"abcd", np.uint8)
    arrays = {
        "turned": grid.T,
        "stepped": grid[::-2, 3::5],
        "big": np.arange(5, dtype=">i4"),
        "frozen": frozen,
    }
    save_file(arrays, "out")
    assert_same(load_file("out"), arrays | {"big": np.arange(5, dtype="<i4")})


def test_a_file_may_hold_nothing_and_may_end_on_a_chunk():
    save_file({}, "out")
    assert (load_file("out"), plaintext_of("out")) == ({}, safetensors.numpy.save({}))
    arrays = {"a": noise((2 * CHUNK - 72,), "uint8")}
    save_file(arrays, "out")
    assert len(plaintext_of("out")) == 2 * CHUNK
    assert_same(load_file("out"), arrays)


@pytest.mark.parametrize(
    ("arrays", "metadata", "error"),
    [
        ({"a": np.zeros(1, complex)}, None, aes_cluster.SafetensorError),
        ({"a": np.array([None])}, None, aes_cluster.SafetensorError),
        ({"__metadata__": np.zeros(1)}, None, aes_cluster.SafetensorError),
        ({"a": [1, 2]}, None, ValueError),
        ({1: np.zeros(1)}, None, TypeError),
        ({"a": np.zeros(1)}, {"step": 1}, TypeError),
    ],
)
def test_what_safetensors_cannot_hold_is_refused(arrays, metadata, error):
    with pytest.raises(error):
        save_file(arrays, "out", metadata)
    assert names_here() == []


def test_any_index_gives_what_numpy_gives():
    arrays = {
        "deep": noise((5, 300, 7), "int16"),
        "wide": noise((6, 4, 2000)),
        "flat": noise((9000,), "uint8"),
    }
    arrays |= {"scalar": noise(()), "empty": noise((3, 0, 2))}
    save_file(arrays, "out")
    chance = random.Random(1)

    def item(length):
        ends = [chance.choice([None, chance.randint(-length - 2, length + 2)]) for _ in range(2)]
        step = chance.choice([None, None, 2, 3, -1, -2, 1500, 10**30])
        return chance.randrange(-length, length) if length and chance.random() < 0.3 else slice(*ends, step)

    with safe_open("out") as file:
        for name, array in arrays.items():
            for _ in range(300):
                index = [item(length) for length in array.shape]
                start, end = sorted(chance.randint(0, len(index)) for _ in range(2))
                index[start:end] = chance.choice([[...], [*index[start:end], None], index[start:end]])
                found = file.get_slice(name)[tuple(index)]
                assert_same({str(index): found}, {str(index): np.asarray(array[tuple(index)])})
                assert found.flags.c_contiguous
        assert_same({"": file.get_slice("deep")[[3, 1]]}, {"": arrays["deep"][[3, 1]]})
        for index in (5, (0, 0, 0, 0), (..., ...)):
            with pytest.raises(IndexError):
                file.get_slice("deep")[index]


def test_a_tensor_or_a_slice_needs_only_its_own_chunks():
    arrays = {"a": noise((50_000,)), "b": noise((8, 40_000)), "c": noise((50_000,))}
    save_file(arrays, "out")
    header, places = places_in(plaintext_of("out"))
    rows = [places["b"][0] + 160_000 * row + 80_000 for row in range(8)]
    spoil_all_but("out", [header, places["a"], *[(row, row + 40_000) for row in rows]])
    with safe_open("out") as file:
        assert_same({"a": file.get_tensor("a")}, {"a": arrays["a"]})
        assert_same({"b": file.get_slice("b")[:, 20_000:30_000]}, {"b": arrays["b"][:, 20_000:30_000]})
        for name in ("b", "c"):
            with pytest.raises(aes_cluster.DamagedError, match=r"out: damaged.*fails authentication"):
                file.get_tensor(name)


@pytest.mark.parametrize("change", ["flip", "cut", "cut at a chunk", "cut in the header", "extend"])
def test_a_damaged_file_is_never_loaded(arrays, change):
    save_file(arrays, "out")
    sealed = Path("out").read_bytes()
    changed = {
        "cut": sealed[:-5],
        "cut at a chunk": sealed[: 56 + 16400 * 9],
        "cut in the header": sealed[:99],
    }
    Path("out").write_bytes(changed.get(change, sealed + b"more" * (change == "extend")))
    if change == "flip":
        flip_bit("out", 5_000_000)
    with pytest.raises(aes_cluster.DamagedError, match="/work/out: "):
        load_file("out")


def tensor(dtype="U8", shape=(4,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def framed(text):
    text = text if isinstance(text, bytes) else json.dumps(text).encode()
    return len(text).to_bytes(8, "little") + text + b"data"


MALFORMED = {
    "nothing": b"",
    "a huge length": (2**63).to_bytes(8, "little") + b"{}",
    "a length past the end": (99).to_bytes(8, "little") + b"{}",
    "no JSON": framed(b"{"),
    "no UTF-8": framed(b'{"\xff":1}'),
    "deep": framed(b"[" * 200_000),
    "a list": framed([]),
    "no object": framed({"a": 1}),
    "an unknown type": framed({"a": tensor("U7")}),
    "a list for a type": framed({"a": tensor([])}),
    "a wrong size": framed({"a": tensor("F32")}),
    "negative": framed({"a": tensor(shape=(-2, -2))}),
    "a fraction": framed({"a": tensor(shape=(4.0,))}),
    "a huge tensor": framed({"a": tensor(shape=(2**50,), offsets=(0, 2**50))}),
    "a long shape": framed({"a": tensor(shape=[2**62] * 100_000)}),
    "an overlap": framed({"a": tensor(), "b": tensor()}),
    "a gap": framed({"a": tensor(shape=(2,), offsets=(2, 4))}),
    "bytes left over": framed({"a": tensor(shape=(2,), offsets=(0, 2))}),
    "numbers as metadata": framed({"__metadata__": {"a": 1}, "a": tensor()}),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_header_is_refused_at_once_as_safetensors_refuses_it(name):
    with pytest.raises(safetensors.SafetensorError):
        safetensors.numpy.load(MALFORMED[name])
    with aes_cluster.open("out", "wb") as file:
        file.write(MALFORMED[name])
    with pytest.raises(aes_cluster.SafetensorError, match="out: its plaintext is not a safetensors file"):
        aes_cluster.safe_open("out", "np")


def test_many_threads_share_one_file(arrays):
    save_file(arrays, "out")
    with safe_open("out") as file, ThreadPoolExecutor(4) as pool:
        assert_same(dict(zip(arrays, pool.map(file.get_tensor, arrays), strict=True)), arrays)


def test_masked_values_are_refused(tmp_path):
    with pytest.raises(aes_cluster.Error, match="masked values"):
        save_file({"w": np.ma.array([1, 2], mask=[False, True])}, tmp_path / "masked.enc")
    assert not (tmp_path / "masked.enc").exists()


@pytest.mark.parametrize("options", [{}, {"key": bytes(16), "context": "run 7"}])
def test_bytes_in_memory_are_those_of_a_file(options):
    arrays = {"large": np.arange(3_000_000), "empty": np.zeros((0, 2))}
    data = aes_cluster.numpy.save(arrays, {"note": "x"}, **options)
    assert names_here() == []
    Path("saved").write_bytes(data)
    assert read("saved", **options) == safetensors.numpy.save(arrays, {"note": "x"})
    for form in (data, bytearray(data)):
        assert np.array_equal(aes_cluster.numpy.load(form, **options)["large"], arrays["large"])
    assert aes_cluster.numpy.save(arrays, {"note": "x"}, **options)[:56] != data[:56]


def test_bytes_in_memory_may_be_compressed_but_not_damaged(program):
    safetensors.numpy.save_file({"zeros": np.zeros(100_000)}, "plain")
    program("--input", "plain", "--compress")
    assert np.array_equal(aes_cluster.numpy.load(Path("plain.enc").read_bytes())["zeros"], np.zeros(100_000))

    data = aes_cluster.numpy.save({"zeros": np.zeros(100_000)})
    for bad in (data[:-1], data[: 56 + 16400], data + b"x", data[:-1] + bytes([data[-1] ^ 1])):
        with pytest.raises(aes_cluster.DamagedError, match="the bytes"):
            aes_cluster.numpy.load(bad)
    for bad in (b"", Path("plain").read_bytes()):
        with pytest.raises(aes_cluster.Error, match="the bytes"):
            aes_cluster.numpy.load(bad)
    with pytest.raises(aes_cluster.WrongKeyError):
        aes_cluster.numpy.load(data, key=bytes(32))
    with pytest.raises(aes_cluster.UsageError, match="no place for an envelope"):
        aes_cluster.numpy.save({}, passphrase=True)
