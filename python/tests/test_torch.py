"""PyTorch's files, on the CPU and on a GPU. scripts/test-gpu runs these."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import flip_bit, names_here, places_in, spoil_all_but

import aes_cluster

torch = pytest.importorskip("torch")
theirs = pytest.importorskip("safetensors.torch")
ours = pytest.importorskip("aes_cluster.torch")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TYPES = """bool uint8 int8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 complex64
    float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn_x2"""


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


def noise(rows, row_bytes, device, dtype="uint8"):
    top = 2 if dtype == "bool" else 256
    return torch.randint(0, top, (rows, row_bytes), dtype=torch.uint8, device=device).view(
        getattr(torch, dtype)
    )


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        one, other = found[name], tensor.detach().contiguous()
        assert (one.dtype, one.shape, one.device) == (other.dtype, other.shape, other.device), name
        assert torch.equal(one.reshape(-1).view(torch.uint8), other.reshape(-1).view(torch.uint8)), name


def test_a_compressed_file_loads_whole_and_in_slices(device, program):
    state = {"few values": noise(5, 4_000_003, device) // 64, "small": noise(1, 99, device)}
    theirs.save_file(state, "model")
    program("--input", "model", "--compress")
    assert Path("model.enc").stat().st_size < Path("model").stat().st_size / 2
    assert_same(ours.load_file("model.enc", device=device), state)
    with ours.safe_open("model.enc", framework="pt", device=device) as file:
        assert torch.equal(file.get_slice("few values")[2:4], state["few values"][2:4])


def test_every_type_gives_the_very_bytes_of_safetensors(device, program):
    state = {name: noise(3, 8008, device, name) for name in TYPES.split()}
    state |= {f"small {i}": noise(1, 1 + 37 * i, device) for i in range(300)}
    state |= {"large": noise(3, 11_000_001, device), "unaligned": noise(1, 5_000_000, device)[0, 3:]}
    state |= {"scalar": torch.tensor(1.5, device=device), "empty": torch.empty(0, 3, device=device)}
    state |= {
        "trained": torch.nn.Parameter(torch.ones(3, device=device)),
        "column": noise(1, 8, device, "int16").T,
    }
    ours.save_file(state, "model.enc", {"format": "pt"})
    program("decrypt", "--input", "model.enc")
    assert Path("model").read_bytes() == theirs.save(state, {"format": "pt"})
    program("--input", "model", "--force")
    assert_same(ours.load_file("model.enc", device), state)


def test_shared_and_non_contiguous_tensors_fare_as_in_safetensors(device):
    grid = torch.rand(6, 4, device=device)
    for state, error in [
        ({"a": grid, "b": grid}, RuntimeError),
        ({"a": grid, "b": grid[2:4], "c": grid[5]}, RuntimeError),
        ({"a": grid.T}, ValueError),
        ({"a": grid.to_sparse()}, ValueError),
        ({"a": 1}, ValueError),
        ({"a": torch._efficientzerotensor(3, device=device)}, RuntimeError),
        ({"a": grid.to("meta")}, NotImplementedError),
    ]:
        for save_file in (theirs.save_file, ours.save_file):
            with pytest.raises(error):
                save_file(state, "out")
    assert names_here() == []
    halves = {"a": grid[:3], "b": grid[3:]}
    ours.save_file(halves, "out")
    assert_same(ours.load_file("out", device), halves)


def test_a_rank_reads_only_its_shard(device):
    state = {"rows": noise(64, 1 << 19, device, "bfloat16"), "wide": noise(8, 1 << 18, device, "bfloat16")}
    ours.save_file(state, "out")
    header, places = places_in(theirs.save(state))
    rows, wide = places["rows"][0], places["wide"][0]
    columns = [(wide + (row << 18), wide + (row << 18) + 60_000) for row in range(8)]
    spoil_all_but("out", [header, (rows + (16 << 19), rows + (48 << 19)), *columns])
    with ours.safe_open("out", framework="pt", device=device) as file:
        for name, index in [("rows", slice(16, 48)), ("rows", (20, 5)), ("wide", (..., slice(0, 30_000, 3)))]:
            assert_same({name: file.get_slice(name)[index]}, {name: state[name][index]})
        with pytest.raises(aes_cluster.DamagedError):
            file.get_tensor("wide")


def test_torch_save_takes_a_file_object(device):
    state = {"a": torch.rand(1000, 1000, device=device)}
    with aes_cluster.open("out", "wb") as stream:
        torch.save(state, stream)
    with aes_cluster.open("out", "rb") as stream:
        assert_same(torch.load(stream), state)


def test_a_transformers_model_gives_the_same_outputs(device, program):
    transformers = pytest.importorskip("transformers")
    config = transformers.LlamaConfig(
        vocab_size=8000, hidden_size=512, intermediate_size=1376, num_hidden_layers=2
    )
    first, second = (
        transformers.LlamaForCausalLM(config).to(device, torch.bfloat16).eval() for _ in range(2)
    )
    tokens = torch.randint(0, 8000, (2, 32), device=device)
    assert not torch.equal(first(tokens).logits, second(tokens).logits)
    ours.save_file(first.state_dict(), "model.safetensors.enc")
    second.load_state_dict(ours.load_file("model.safetensors.enc", device))
    assert torch.equal(first(tokens).logits, second(tokens).logits)
    program("decrypt", "--input", "model.safetensors.enc")
    assert_same(theirs.load_file("model.safetensors", device), first.state_dict())


@needs_gpu
def test_host_and_gpu_tensors_share_a_file():
    places = ["cpu", "cuda"] * 20
    state = {f"{i:02}": noise(1, 1 + 3001 * i * i, place) for i, place in enumerate(places)}
    state["pinned"] = noise(1, 100_000, "cpu").pin_memory()
    ours.save_file(state, "out")
    assert_same(ours.load_file("out"), {name: tensor.cpu() for name, tensor in state.items()})


@needs_gpu
def test_the_callers_stream_is_waited_for():
    tensor = torch.zeros(1 << 22, device="cuda")
    ours.save_file({"a": tensor.fill_(0)}, "out")  # so that nothing below has to wait for an allocation
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1 << 29)
        ours.save_file({"a": tensor.fill_(7)}, "out")
        # The load gets this memory again, while the stream has yet to write to it.
        recycled = torch.empty_like(tensor)
        torch.cuda._sleep(1 << 29)
        recycled.fill_(9)
        del recycled
        assert bool((ours.load_file("out", "cuda")["a"] == 7).all())


@needs_gpu
@pytest.mark.parametrize("kind", ["tensor", "negated", "array", "strided array"])
def test_pinned_memory_that_a_side_stream_is_filling_is_waited_for(kind):
    on_gpu, pinned = torch.ones(1 << 20, device="cuda"), torch.zeros(1 << 20).pin_memory()
    save_arrays = pytest.importorskip("aes_cluster.numpy").save_file
    save = {
        "tensor": lambda: ours.save_file({"a": pinned}, "out"),
        "negated": lambda: ours.save_file({"a": pinned._neg_view()}, "out"),
        "array": lambda: save_arrays({"a": pinned.numpy()}, "out"),
        "strided array": lambda: save_arrays({"a": pinned.numpy()[::2]}, "out"),
    }[kind]
    save()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1 << 29)
        pinned.copy_(on_gpu, non_blocking=True)
        save()
    assert bool(ours.load_file("out")["a"].all())


@needs_gpu
def test_host_tensors_start_no_gpu():
    script = """if True:
        import torch, aes_cluster.torch as ours
        torch.cuda.init()
        ours.save_file({"a": torch.ones(9)}, "out", key=bytes(32))
        ours.load_file("out", key=bytes(32))
        assert not torch._C._cuda_hasPrimaryContext(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@needs_gpu
def test_ctrl_c_ends_a_wait_for_the_stream():
    tensor = torch.zeros(8, device="cuda")
    torch.cuda._sleep(1 << 31)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        ours.save_file({"a": tensor}, "out")
    assert not torch.cuda.current_stream().query()
    assert names_here() == []


@needs_gpu
def test_plaintext_crosses_pcie_only_in_the_sampled_chunks():
    state = {str(i): noise(1, (8 << 20) + i, "cuda") for i in range(8)}
    ours.save_file(state, "out")
    ours.load_file("out", "cuda")
    for call, toward, back in [
        (lambda: ours.save_file(state, "out"), "DtoH", "HtoD"),
        (lambda: ours.load_file("out", "cuda"), "HtoD", "DtoH"),
    ]:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
        profile.export_chrome_trace("trace")
        copies = [
            event
            for event in json.loads(Path("trace").read_text())["traceEvents"]
            if event.get("cat") == "gpu_memcpy"
        ]
        moved = {
            way: sum(each["args"]["bytes"] for each in copies if way in each["name"])
            for way in (toward, back)
        }
        # The ciphertext goes one way, once. The rest is samples and keys.
        assert Path("out").stat().st_size - 20_000 < moved[toward] < 1.1 * (64 << 20)
        assert moved[back] < 0.1 * (64 << 20)


@needs_gpu
@pytest.mark.parametrize("cores", [1, None])
def test_a_large_file_is_loaded_or_found_damaged_on_any_number_of_cores(cores):
    """One core reads in place, from the page cache."""
    state = {str(i): noise(1, (100 << 20) + 8 * i, "cuda") for i in range(3)}
    before = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, sorted(before)[:cores])
        ours.save_file(state, "out")
        Path("out").read_bytes()
        with ours.safe_open("out", device="cuda") as file, ThreadPoolExecutor(3) as pool:
            assert_same(dict(zip(state, pool.map(file.get_tensor, state), strict=True)), state)
        flip_bit("out", 250 << 20)
        with pytest.raises(aes_cluster.DamagedError, match="chunk 16000"):
            ours.load_file("out", "cuda")
    finally:
        os.sched_setaffinity(0, before)
        aes_cluster.release_buffers()


def test_bytes_in_memory_are_those_of_a_file(device):
    state = {"large": noise(3, 5_000_001, device), "small": noise(1, 8, device, "float16")}
    data = ours.save(state)
    assert_same(ours.load(data, device), state)
    Path("saved").write_bytes(data)
    with aes_cluster.open("saved") as file:
        assert file.read() == theirs.save(state)


@pytest.mark.parametrize("options", [[], ["--pack"], ["--pack", "--split", "4M"], ["--pack", "--compress"]])
def test_a_member_loads_with_its_holes(device, program, options):
    if not os.environ.get("AES_CLUSTER_NO_SKIPS") and options and not can_pack(program):
        pytest.skip("needs a program that has libarchive")
    state = {"a": noise(3, 7_000_001, device), "b": torch.zeros(5_000_000, dtype=torch.uint8, device=device)}
    state["c"] = noise(1, 99, device)
    Path("model").mkdir()
    Path("model/config").write_text("{}")
    theirs.save_file(state, "model/dense")
    subprocess.run(["cp", "--sparse=always", "model/dense", "model/sparse"], check=True)
    program("--input", "model", "--output", "out", *options)
    for member in ("dense", "sparse"):
        # So that a hole is not right merely because new memory holds zeros.
        dirty = [torch.full_like(each, 255) for each in state.values()]
        del dirty
        assert_same(
            ours.load_file("out.parts" if "--split" in options else "out", device, member=member), state
        )


def can_pack(program):
    Path("../trial").mkdir()
    Path("../trial/file").touch()
    try:
        program("--input", "../trial", "--pack")
    except subprocess.CalledProcessError:
        return False
    return True


def tied_model(device):
    model = torch.nn.Sequential(
        torch.nn.Embedding(10, 4), torch.nn.Linear(4, 10, bias=False), torch.nn.Conv2d(2, 3, 2)
    )
    model[1].weight = model[0].weight
    return model.to(device, memory_format=torch.channels_last)


def test_tied_weights_are_saved_as_safetensors_saves_them(device):
    model = tied_model(device)
    ours.save_model(model, "ours")
    theirs.save_model(model, "theirs")
    with aes_cluster.open("ours") as file:
        assert file.read() == Path("theirs").read_bytes()
    loaded = tied_model(device)
    assert ours.load_model(loaded, "ours", device=device) == ([], [])
    assert_same(loaded.state_dict(), model.state_dict())
    assert loaded[0].weight is loaded[1].weight
    with pytest.raises(RuntimeError, match="save_model"):
        ours.save_file({name: each for name, each in model.state_dict().items() if name < "2"}, "refused")


def test_a_file_may_have_either_name_of_tied_weights_but_not_both():
    state = {name: each.clone().contiguous() for name, each in tied_model("cpu").state_dict().items()}
    for dropped in ("0.weight", "1.weight"):
        ours.save_file({name: each for name, each in state.items() if name != dropped}, "one")
        model = tied_model("cpu")
        ours.load_model(model, "one")
        assert_same(model.state_dict(), state)
    ours.save_file(state, "both")
    with pytest.raises(RuntimeError, match=r"unexpected keys \['1.weight'\]"):
        ours.load_model(model, "both")
    ours.save_file({"2.bias": state["2.bias"], "other": torch.ones(1)}, "few")
    assert ours.load_model(model, "few", strict=False) == (["0.weight", "2.weight"], ["other"])


def test_views_that_only_overlap_all_come_back(device):
    def make():
        module, flat = torch.nn.Module(), torch.randn(12, device=device)
        views = {"head": flat[:8], "tail": flat[4:], "within": flat[1:3], "odd": flat[1::2]}
        for name, view in views.items():
            module.register_buffer(name, view)
        return module

    saved, loaded = make(), make()
    ours.save_model(saved, "views")
    ours.load_model(loaded, "views")
    assert all(torch.equal(*pair) for pair in zip(loaded.buffers(), saved.buffers(), strict=True))


class Samples(torch.utils.data.Dataset):
    def __init__(self, archive):
        self.archive, self.names = archive, archive.names()

    def __len__(self):
        return len(self.names)

    def __getitem__(self, index):
        return ours.load_file(self.archive, member=self.names[index])["x"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_an_archive_serves_the_workers_of_a_data_loader(method, program):
    Path("data").mkdir()
    for i in range(20):
        theirs.save_file({"x": torch.tensor(i)}, f"data/{i:02}")
    program("--input", "data")
    samples = Samples(aes_cluster.Archive("data.enc", key=bytes(range(32))))
    assert samples[3] == 3
    loader = torch.utils.data.DataLoader(samples, 4, num_workers=2, multiprocessing_context=method)
    assert torch.cat(list(loader)).tolist() == list(range(20))
