"""Checkpoints of torch.distributed, on the CPU and on a GPU. scripts/test-gpu runs these too."""

import os
import pickle
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import flip_bit, make_identity, names_here, needs_age

import aes_cluster

torch = pytest.importorskip("torch")
dcp = pytest.importorskip("torch.distributed.checkpoint")
ours = pytest.importorskip("aes_cluster.dcp")

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is disabled")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SOURCE = Path(__file__).parents[2]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


def run_ranks(scene, device, ranks, may_fail=False):
    script = Path(__file__).with_name("dcp_ranks.py")
    environment = {
        **os.environ,
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "MASTER_ADDR": "127.0.0.1",
    }
    processes = [
        subprocess.Popen([sys.executable, script, scene, device, str(rank), str(ranks)], env=environment)
        for rank in range(ranks)
    ]
    try:
        codes = [process.wait(180) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert all(codes) if may_fail else not any(codes)


def make_state(device, seed=0):
    torch.manual_seed(seed)
    large = torch.randn(1500, 2001).to(device)
    return {
        "model": {
            "large": large,
            "tied": large,
            "turned": torch.randn(5, 7).to(device).T,
            "bfloat16": torch.randn(3, 1, 5).to(device, torch.bfloat16),
            "float8": torch.randn(9).to(device, torch.float8_e4m3fn),
            "conjugate": torch.randn(4, dtype=torch.complex64).to(device).conj(),
            "mask": (torch.randn(70) > 0).to(device),
            "empty": torch.empty(0, 3, device=device),
        },
        "optimizer": {
            "step": torch.tensor(900.0 + seed),
            "betas": (0.9, seed),
            "note": f"secret words {seed}",
        },
    }


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_same(found[name], expected[name])
    elif isinstance(expected, torch.Tensor):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert torch.equal(found.cpu().to(torch.complex64), expected.cpu().to(torch.complex64))
    else:
        assert found == expected


def loaded(reader, device="cpu"):
    state = make_state(device, 99)
    dcp.load(state, storage_reader=reader)
    return state


def fails(kind, words, action):
    with pytest.raises(dcp.CheckpointException) as caught:
        action()
    ((error, _),) = caught.value.failures.values()
    assert isinstance(error, kind)
    assert words in str(error)


def test_a_checkpoint_is_a_tree_that_pytorch_reads_once_it_is_decrypted(device, program):
    state = make_state(device)
    dcp.save(state, storage_writer=ours.Writer("run/step-900"))
    assert sorted(each.name for each in Path("run").rglob("*")) == [
        ".metadata.enc",
        "__0_0.distcp.enc",
        "aes_cluster.manifest",
        "step-900",
    ]
    for file in Path("run/step-900").iterdir():
        assert b"secret words" not in file.read_bytes()
        assert b"bfloat16" not in file.read_bytes()
    for target in {device, "cpu"}:
        assert_same(loaded(ours.Reader("run/step-900"), target), state)
    program("decrypt", "--input", "run/step-900", "--output", "plain")
    assert_same(loaded(dcp.FileSystemReader("plain")), state)


def test_its_own_tensors_are_read_without_torch_load(device, monkeypatch):
    state = make_state(device)["model"]
    dcp.save(state, storage_writer=ours.Writer("saved"))
    monkeypatch.delattr(torch, "load")
    found = make_state(device, 1)["model"]
    dcp.load(found, storage_reader=ours.Reader("saved"))
    assert_same(found, state)


def test_a_checkpoint_that_the_program_encrypted_loads(device, program):
    state = make_state(device)
    dcp.save(state, storage_writer=dcp.FileSystemWriter("plain"))
    program("--input", "plain", "--compress")
    assert_same(loaded(ours.Reader("plain.enc"), device), state)
    fails(aes_cluster.UsageError, "is not encrypted", lambda: loaded(ours.Reader("plain")))


def test_a_stored_checkpoint_still_loads():
    state = {"weight": torch.zeros(3, 4), "step": 0}
    golden = SOURCE / "tests/golden/checkpoint-1"
    dcp.load(state, storage_reader=ours.Reader(golden, key=bytes(range(32))))
    assert_same(state, {"weight": torch.arange(12.0).reshape(3, 4), "step": 900})


def test_types_are_converted_as_pytorch_converts_them(device):
    class Halving(dcp.DefaultSavePlanner):
        def resolve_data(self, item):
            return super().resolve_data(item).to(torch.float16 if item.index.fqn == "half" else torch.int32)

    values = torch.arange(6.0, device=device)
    dcp.save(
        {"half": values, "same size": values}, storage_writer=ours.Writer("converted"), planner=Halving()
    )
    dcp.save({"half": values, "same size": values}, storage_writer=ours.Writer("kept"))
    for name in ("converted", "kept"):
        state = {"half": torch.zeros_like(values).double(), "same size": torch.zeros_like(values)}
        dcp.load(state, storage_reader=ours.Reader(name))
        assert_same(state, {"half": values.double(), "same size": values})


def test_async_save_takes_the_state_as_it_was(device):
    state, writer = make_state(device), ours.Writer()
    for name in ("first", "second"):
        future = dcp.async_save(state, storage_writer=writer, checkpoint_id=name)
        state["model"]["large"].add_(1)
        future.result()
    assert_same(loaded(ours.Reader("first")), make_state("cpu"))
    assert names_here() == ["first", "second"]


@pytest.mark.parametrize("names", [("one", "one"), ("one", "other")])
def test_saves_that_overlap_on_one_writer_never_mix(names):
    meeting, writer = threading.Barrier(2), ours.Writer()

    class Meeting(dcp.DefaultSavePlanner):
        """Neither goes on before the other has come as far."""

        def create_global_plan(self, plans):
            meeting.wait(60)
            return super().create_global_plan(plans)

    states = [{"a": torch.full((2_000_000,), 1.0)}, {"b": torch.full((2_000_000,), 2.0)}]
    futures = [
        dcp.async_save(state, storage_writer=writer, checkpoint_id=name, planner=Meeting())
        for state, name in zip(states, names, strict=True)
    ]
    failures = [str(each.exception()) for each in futures if each.exception()]
    assert len(failures) <= (names[0] == names[1])
    for name in set(names):
        (key,) = ours.Reader(name).read_metadata().state_dict_metadata
        found = {key: torch.zeros(2_000_000)}
        dcp.load(found, storage_reader=ours.Reader(name))
        assert_same(found, states[key == "b"])
        assert name == names[key == "b"]
    assert names_here() == sorted(set(names))


def test_a_sparse_tensor_is_refused_and_not_passed_over():
    sparse = {"x": torch.eye(3).to_sparse()}
    fails(aes_cluster.UsageError, "sparse", lambda: dcp.save(sparse, storage_writer=ours.Writer("saved")))
    assert names_here() == []
    dcp.save({"x": torch.eye(3)}, storage_writer=ours.Writer("saved"))
    fails(aes_cluster.UsageError, "sparse", lambda: dcp.load(sparse, storage_reader=ours.Reader("saved")))


@pytest.mark.parametrize("kind", ["Writer", "Reader"])
def test_a_pickle_never_holds_a_key(kind):
    make = getattr(ours, kind)
    assert pickle.loads(pickle.dumps(make("x", key_file="key"))).checkpoint_id == Path("x").absolute()
    with pytest.raises(pickle.PicklingError, match="would hold its key"):
        pickle.dumps(make("x", key=bytes(32)))


@needs_gpu
def test_a_save_waits_for_the_current_stream():
    tensor = torch.zeros(1 << 20, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        tensor.fill_(7)
        dcp.save({"x": tensor}, storage_writer=ours.Writer("saved"))
    state = {"x": torch.zeros(1 << 20)}
    dcp.load(state, storage_reader=ours.Reader("saved"))
    assert (state["x"] == 7).all()


def test_only_a_checkpoint_or_an_empty_folder_is_replaced():
    def save(seed, name="latest", **options):
        dcp.save(make_state("cpu", seed), storage_writer=ours.Writer(name, **options))

    Path("latest").mkdir(0o750)
    save(1, overwrite=False)
    fails(FileExistsError, "already holds a checkpoint", lambda: save(2, overwrite=False))
    save(3)
    assert stat.S_IMODE(Path("latest").stat().st_mode) == 0o750
    Path("latest/notes.txt").write_text("mine")
    fails(FileExistsError, "notes.txt", lambda: save(4))
    Path("link").symlink_to("latest")
    fails(FileExistsError, "symbolic link", lambda: save(5, "link"))
    assert_same(loaded(ours.Reader("link")), make_state("cpu", 3))
    assert names_here() == ["latest", "link"]


def test_a_checkpoint_is_replaced_where_names_cannot_be_swapped():
    script = """import torch, torch.distributed.checkpoint as dcp, aes_cluster.dcp
for value in (1, 2): dcp.save({"x": value}, storage_writer=aes_cluster.dcp.Writer("latest"))"""
    shim = next(Path(os.environ["AES_CLUSTER"]).parents[1].glob("lib/*stand_in_shim*"))
    environment = {"LD_PRELOAD": str(shim), "STAND_IN": "no-rename-flags", "STAND_IN_FOLDER": str(Path.cwd())}
    subprocess.run([sys.executable, "-c", script], env=os.environ | environment, check=True)
    state = {"x": 0}
    dcp.load(state, storage_reader=ours.Reader("latest"))
    assert state == {"x": 2}
    assert names_here() == ["latest"]


def test_a_load_names_the_cause_of_its_failure():
    for name in ("one", "other"):
        dcp.save(make_state("cpu"), storage_writer=ours.Writer(name))
    fails(FileNotFoundError, "absent", lambda: loaded(ours.Reader("absent")))
    fails(aes_cluster.WrongKeyError, "one", lambda: loaded(ours.Reader("one", key=bytes(32))))
    shutil.copy("other/__0_0.distcp.enc", "one")
    fails(aes_cluster.DamagedError, "swapped", lambda: loaded(ours.Reader("one")))
    flip_bit("other/__0_0.distcp.enc", 100_000)
    fails(aes_cluster.DamagedError, "fails authentication", lambda: loaded(ours.Reader("other")))
    Path("other/__0_0.distcp.enc").unlink()
    fails(aes_cluster.DamagedError, "is missing", lambda: loaded(ours.Reader("other")))


@needs_age
def test_keys_from_an_iterator_serve_more_than_one_checkpoint():
    writer = ours.Writer(recipient=iter([make_identity()]))
    reader = ours.Reader(identity=Path("..").glob("me"))
    for name in ("first", "second"):
        dcp.save(make_state("cpu"), storage_writer=writer, checkpoint_id=name)
        reader.reset(name)
        assert_same(loaded(reader), make_state("cpu"))


class Hostile:
    def __reduce__(self):
        return os.mkdir, ("it ran",)


@needs_age
def test_a_strangers_pickles_run_no_code(program):
    recipient = make_identity()
    dcp.save(make_state("cpu"), storage_writer=dcp.FileSystemWriter("plain"))
    program("--input", "plain", "--recipient", recipient)
    assert_same(loaded(ours.Reader("plain.enc", identity="../me")), make_state("cpu"))

    Path("plain/.metadata").write_bytes(pickle.dumps(Hostile()))
    program("--input", "plain", "--recipient", recipient, "--output", "in metadata")
    dcp.save({"x": Hostile()}, storage_writer=ours.Writer("in an item", recipient=recipient))
    for name in ("in metadata", "in an item"):
        reader = ours.Reader(name, identity="../me")
        fails(
            aes_cluster.UsageError,
            "trusted=True",
            lambda reader=reader: dcp.load({"x": 0}, storage_reader=reader),
        )
    assert not Path("it ran").exists()
    dcp.load({"x": 0}, storage_reader=ours.Reader("in an item", identity="../me", trusted=True))
    assert Path("it ran").exists()


def test_a_ticket_hides_its_key_and_serves_one_rank_once():
    native, key = aes_cluster._native, bytes(range(32))
    checkpoint = native.CheckpointWriter(b"saved", aes_cluster._options.for_writing({"key": key}), False)
    own, other = native.ShardWriter(), native.ShardWriter()
    ticket = checkpoint.add_file(b"shard", own.public_key)
    assert key not in ticket
    with pytest.raises(aes_cluster.Error, match="another rank"):
        other.write(ticket, [b"other"], 0)
    own.write(ticket, [b"first"], 0)
    with pytest.raises(aes_cluster.Error, match="earlier save"):
        own.write(ticket, [b"again"], 0)
    checkpoint.publish([5])
    assert aes_cluster.Archive("saved").open("shard").read() == b"first"


def test_two_ranks_of_fsdp_resume_exactly(device, monkeypatch):
    if shutil.which("age"):
        monkeypatch.setenv("RECIPIENT", make_identity())
    run_ranks("train", device, 2)
    assert len(list(Path().rglob("*.age"))) == ("RECIPIENT" in os.environ)
    run_ranks("resume", device, 2)
    for rank in range(2):
        (losses, weights), (resumed_losses, resumed_weights) = (
            torch.load(f"{name}-{rank}") for name in ("straight", "resumed")
        )
        assert losses == resumed_losses
        assert all(torch.equal(*pair) for pair in zip(weights, resumed_weights, strict=True))


def test_shards_load_on_another_number_of_ranks_and_along_another_dimension(device):
    run_ranks("save_shards", device, 2)
    run_ranks("load_shards", device, 3)


def test_a_rank_that_fails_or_dies_leaves_the_old_checkpoint():
    run_ranks("save_in_a_process", "cpu", 2)
    before = {each: each.read_bytes() for each in Path().rglob("*.*")}
    run_ranks("raise_on_rank_one", "cpu", 2)
    for rank in range(2):
        assert "ZeroDivisionError" in Path(f"../failure-{rank}").read_text()
    run_ranks("save_under_two_names", "cpu", 2, may_fail=True)
    assert names_here() == ["rows"]
    run_ranks("die_on_rank_one", "cpu", 2, may_fail=True)
    assert {each: each.read_bytes() for each in Path().rglob("*.*")} == before
    assert len(before) == 4
