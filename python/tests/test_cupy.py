"""CuPy's files. scripts/test-gpu runs these."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

cupy = pytest.importorskip("cupy")
ours = pytest.importorskip("aes_cluster.cupy")

TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64"


def test_arrays_give_the_very_bytes_of_safetensors(program):
    values = np.random.default_rng(1).integers(0, 100, (301, 1000))
    on_host = {name: values.astype(name) for name in TYPES.split()}
    on_host |= {"scalar": np.array(1.5), "empty": np.zeros((0, 3))}
    arrays = {name: cupy.asarray(array) for name, array in on_host.items()}
    arrays |= {"turned": arrays["int16"].T, "shared": arrays["int8"]}
    on_host |= {"turned": on_host["int16"].T.copy(), "shared": on_host["int8"]}
    ours.save_file(arrays, "model.enc", {"a": "b"})
    program("decrypt", "--input", "model.enc")
    assert Path("model").read_bytes() == safetensors.numpy.save(on_host, {"a": "b"})
    for name, array in ours.load_file("model.enc", "cuda:0").items():
        assert (type(array), array.dtype, array.shape) == (
            cupy.ndarray,
            on_host[name].dtype,
            on_host[name].shape,
        )
        assert np.array_equal(array.get(), on_host[name])
    with ours.safe_open("model.enc") as file:
        assert np.array_equal(file.get_slice("int64")[5:200:2, 400:].get(), on_host["int64"][5:200:2, 400:])


def test_the_callers_stream_is_waited_for():
    late_fill = cupy.ElementwiseKernel(
        "", "int32 x", "for (long long end = clock64() + (1 << 29); clock64() < end;); x = 7"
    )
    array = cupy.zeros(32, cupy.int32)
    ours.save_file({"a": array}, "out")
    with cupy.cuda.Stream(non_blocking=True):
        late_fill(array)
        ours.save_file({"a": array}, "out")
    assert ours.load_file("out")["a"].tolist() == [7] * 32


def test_a_pinned_array_that_a_side_stream_is_filling_is_waited_for():
    late_fill = cupy.ElementwiseKernel(
        "", "int32 x", "for (long long end = clock64() + (1 << 29); clock64() < end;); x = 7"
    )
    on_host = pytest.importorskip("aes_cluster.numpy")
    array, pinned = cupy.zeros(32, cupy.int32), pytest.importorskip("cupyx").zeros_pinned(32, cupy.int32)
    on_host.save_file({"a": pinned}, "out")
    with cupy.cuda.Stream(non_blocking=True):
        late_fill(array)
        array.get(out=pinned, blocking=False)
        on_host.save_file({"a": pinned}, "out")
    assert on_host.load_file("out")["a"].tolist() == [7] * 32


def test_bytes_in_memory_come_back():
    arrays = {"a": cupy.arange(1_000_000)}
    assert cupy.array_equal(ours.load(ours.save(arrays))["a"], arrays["a"])
