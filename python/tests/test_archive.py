"""Trees and packs, read in place: Archive, member= and fsspec."""

import copy
import functools
import multiprocessing
import os
import pickle
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from support import CHUNK, flip_bit, make_identity, needs_age

import aes_cluster
import aes_cluster.numpy

ODD_NAME = os.fsdecode(b"sub/odd \xff\n%name")
TENSORS = {"weight": np.arange(60_000, dtype=np.float32).reshape(300, 200)}
SHAPES = {
    "tree": ([], "data.enc"),
    "compressed tree": (["--compress"], "data.enc"),
    "pack": (["--pack"], "data.tar.enc"),
    "compressed pack": (["--pack", "--compress"], "data.tar.enc"),
    "pack in parts": (["--pack", "--split", "1M"], "data.tar.enc.parts"),
}


@pytest.fixture
def files():
    """Makes the folder data, and returns what `open` must give for each name."""
    random = np.random.default_rng(1)
    made = {
        "empty": b"",
        "one chunk": random.bytes(CHUNK),
        "sub/deep/large": random.bytes(9_000_001),
        "run-1/a.csv": "name,x\nä,1\nb,2\n".encode(),
        "model.safetensors": safetensors.numpy.save(TENSORS),
        ODD_NAME: b"odd",
    }
    for name, data in made.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_bytes(data)
    with Path("data/sparse").open("wb") as file:
        for offset in (1 << 20, 5 << 20):
            file.seek(offset)
            file.write(random.bytes(5000))
        file.truncate(10 << 20)
    os.link("data/one chunk", "data/sub/hard")
    for name, target in {
        "sub/up": "../run-1/a.csv",
        "folder": "sub/deep",
        "loop": "loop",
        "out": "../key",
    }.items():
        Path("data", name).symlink_to(target)
    Path("data/empty").chmod(0o640)
    os.utime("data/empty", ns=(0, 1_234_567_890_123_456_789))
    return {name: Path("data", name).read_bytes() for name in [*made, "sparse", "sub/hard", "sub/up"]}


@pytest.fixture(params=SHAPES)
def path(request, files, program):
    options, name = SHAPES[request.param]
    program("--input", "data", *options)
    return name


def read(archive, name):
    with archive.open(name) as file:
        return file.read()


def test_every_name_opens_and_any_range_is_right(path, files):
    random = np.random.default_rng(2)
    with aes_cluster.Archive(path) as archive:
        assert archive.names() == sorted(files)
        for name, data in files.items():
            with archive.open(name) as file:
                assert file.read() == data
                assert file.seek(0, os.SEEK_END) == len(data)
                for start, size in random.integers(0, len(data) + 1, (8, 2)).tolist():
                    file.seek(start)
                    assert file.read(size) == data[start : start + size]


def test_entries_have_their_metadata_and_links_stay_inside(path, files):
    archive = aes_cluster.Archive(path)
    assert archive.entry("empty") == ("empty", "file", 0, 0o640, 1_234_567_890_123_456_789, "")
    assert archive.entry("sub/hard").size == CHUNK
    assert archive.entry("folder", follow_links=False).target == "sub/deep"
    assert archive.entry("./folder/../deep//large").path == "sub/deep/large"
    assert [each.path for each in archive.entries("sub")] == ["sub/deep", "sub/hard", ODD_NAME, "sub/up"]
    for name, kind, words in [
        ("absent", FileNotFoundError, "not in the archive"),
        ("out", FileNotFoundError, "leads out"),
        ("../key", FileNotFoundError, "leads out"),
        ("loop", OSError, "too many"),
        ("sub", IsADirectoryError, "not a file"),
        ("empty/", NotADirectoryError, "not a folder"),
    ]:
        with pytest.raises(kind, match=words):
            archive.open(name)


def test_member_names_a_file_for_every_call_that_reads(path, files):
    for source in (path, aes_cluster.Archive(path)):
        loaded = aes_cluster.numpy.load_file(source, member="model.safetensors")
        assert np.array_equal(loaded["weight"], TENSORS["weight"])
        with aes_cluster.safe_open(source, "np", member="model.safetensors") as file:
            assert np.array_equal(file.get_slice("weight")[7:9, 3], TENSORS["weight"][7:9, 3])
        with aes_cluster.open(source, "rt", member="run-1/a.csv") as file:
            assert file.read() == files["run-1/a.csv"].decode()
        with pytest.raises(aes_cluster.UsageError, match="only be read"):
            aes_cluster.open(source, "wb", member="new")
    with pytest.raises(aes_cluster.SafetensorError, match="empty: its plaintext is not"):
        aes_cluster.numpy.load_file(path, member="empty")


def test_a_tree_without_a_member_says_so(files, program):
    program("--input", "data")
    with pytest.raises(aes_cluster.UsageError, match="member="):
        aes_cluster.numpy.load_file("data.enc")


def test_a_single_file_is_listed_under_its_plain_name(program):
    Path("notes.txt").write_text("words")
    program("--input", "notes.txt")
    archive = aes_cluster.Archive("notes.txt.enc")
    assert archive.names() == ["notes.txt"]
    assert read(archive, "notes.txt") == b"words"


def test_a_file_outlasts_its_archive_and_the_working_folder(path, files):
    with aes_cluster.Archive(path) as archive:
        os.chdir("..")
        file = archive.open("sub/deep/large")
    with pytest.raises(ValueError, match="closed"):
        archive.names()
    assert file.read() == files["sub/deep/large"]


def test_many_threads_read_at_once(path, files):
    archive = aes_cluster.Archive(path)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda name: read(archive, name), 3 * [*files])) == 3 * [*files.values()]


def test_a_part_on_tape_fails_only_its_reads_until_it_is_back(files, program):
    program("--input", "data", "--pack", "--split", "1M")
    part = Path("data.tar.enc.parts/000004")
    part.rename("on tape")
    archive = aes_cluster.Archive("data.tar.enc.parts")
    assert read(archive, "run-1/a.csv") == files["run-1/a.csv"]
    with pytest.raises(aes_cluster.DamagedError, match="000004: is missing"):
        read(archive, "sub/deep/large")
    Path("on tape").rename(part)
    assert read(archive, "sub/deep/large") == files["sub/deep/large"]


def test_damage_and_swaps_in_a_tree_fail_only_their_files(files, program):
    program("--input", "data")
    flip_bit("data.enc/sub/deep/large.enc", 5 * CHUNK)
    shutil.copy("data.enc/sub/hard.enc", "data.enc/one chunk.enc")
    archive = aes_cluster.Archive("data.enc")
    assert archive.open("sub/deep/large").read(100) == files["sub/deep/large"][:100]
    with pytest.raises(aes_cluster.DamagedError, match="chunk 5"):
        read(archive, "sub/deep/large")
    with pytest.raises(aes_cluster.DamagedError, match="swapped"):
        read(archive, "one chunk")


def test_an_update_is_named_as_the_cause(files, program):
    program("--input", "data")
    archive = aes_cluster.Archive("data.enc")
    Path("data/run-1/a.csv").write_text("new")
    program("--input", "data", "--update")
    assert read(archive, "one chunk") == files["one chunk"]
    with pytest.raises(aes_cluster.DamagedError, match="updated or replaced since it was opened"):
        read(archive, "run-1/a.csv")


def send_one(archive, pipe):
    pipe.send(read(archive, "run-1/a.csv"))


@needs_age
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_child_process_does_not_open_the_envelope_again(method, files, program):
    program("--input", "data", "--pack", "--recipient", make_identity())
    archive = aes_cluster.Archive("data.tar.enc", identity="../me")
    Path("../me").unlink()
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_one, args=(archive, theirs))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert ours.recv() == files["run-1/a.csv"]


@needs_age
def test_identities_may_come_from_an_iterator(files, program):
    program("--input", "data", "--recipient", make_identity())
    archive = aes_cluster.Archive("data.enc", identity=Path("..").glob("me"))
    assert read(pickle.loads(pickle.dumps(archive)), "sub/up") == files["sub/up"]


@needs_age
def test_any_other_pickle_has_no_key(files, program):
    program("--input", "data", "--recipient", make_identity())
    key = bytes.fromhex(
        subprocess.check_output(
            ["age", "-d", "-i", "../me", "data.enc/aes_cluster.key.age"], text=True
        ).split()[-1]
    )
    archive = aes_cluster.Archive("data.enc", identity="../me")
    os.chdir("..")
    for holder in (archive, fsspec.filesystem("aescluster", fo=archive)):
        assert key not in pickle.dumps(holder)
    assert read(pickle.loads(pickle.dumps(archive)), "sub/up") == files["sub/up"]

    with_key = aes_cluster.Archive(archive.path, key=key)
    assert read(copy.deepcopy(with_key), "sub/up") == files["sub/up"]
    for holder in (with_key, fsspec.filesystem("aescluster", fo=archive.path, key=key)):
        with pytest.raises(pickle.PicklingError, match="would hold its key"):
            pickle.dumps(holder)
    with pytest.raises(aes_cluster.UsageError, match="would hold"):
        holder.to_json()


def test_a_pickle_fails_at_its_first_use_if_the_archive_has_been_replaced(files, program):
    program("--input", "data", "--pack")
    pickled = pickle.dumps(aes_cluster.Archive("data.tar.enc"))
    program("--input", "data", "--pack", "--force")
    archive = pickle.loads(pickled)
    with pytest.raises(aes_cluster.DamagedError, match="replaced"):
        archive.names()
    with pytest.raises(aes_cluster.SafetensorError, match="member="):
        aes_cluster.numpy.load_file("data.tar.enc")


@pytest.mark.parametrize(
    ("keyword", "secret"),
    [
        ("key_file", "5ec2e7" * 10 + "5ec2"),
        ("key_file", b"\xffSECRET" * 4 + b"1234"),
        ("identity", "AGE-SECRET-KEY-1SECRET"),
        ("identity", "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "SECRET" * 70 + "/x\n"),
    ],
)
def test_a_secret_in_place_of_a_name_is_not_repeated(keyword, secret, files, program):
    program("--input", "data")
    for action in (aes_cluster.Archive, functools.partial(aes_cluster.numpy.save_file, {})):
        with pytest.raises(aes_cluster.UsageError, match="looks like the") as caught:
            action("data.enc" if action is aes_cluster.Archive else "new", **{keyword: secret})
        assert "SECRET" not in str(caught.value)
        assert "5ec2e7" not in str(caught.value)


@needs_age
def test_a_strangers_set_id_bits_are_dropped(files, program):
    Path("data/empty").chmod(0o6755)
    program("--input", "data", "--pack", "--recipient", make_identity())
    archive = aes_cluster.Archive("data.tar.enc", identity="../me")
    assert stat.S_IMODE(archive.entry("empty").mode) == 0o755


def test_pandas_reads_through_fsspec(path):
    frame = pd.read_csv(f"aescluster://run-1/a.csv::{path}")
    assert frame.to_dict("list") == {"name": ["ä", "b"], "x": [1, 2]}
    with pytest.raises(aes_cluster.WrongKeyError):
        pd.read_csv(f"aescluster://run-1/a.csv::{path}", storage_options={"aescluster": {"key": bytes(32)}})


def test_fsspec_lists_finds_and_copies(path, files):
    system = fsspec.filesystem("aescluster", fo=path)
    assert system.ls("sub/deep", detail=False) == ["sub/deep/large"]
    assert system.glob("**/*.csv") == ["run-1/a.csv"]
    assert [name for name in system.find("") if system.isfile(name)] == sorted(files)
    assert system.isdir("/folder")
    assert not system.exists("absent")
    assert system.cat_file("sub/deep/large", -10, -2) == files["sub/deep/large"][-10:-2]
    system.get("sub", "copied", recursive=True)
    assert Path("copied/deep/large").read_bytes() == files["sub/deep/large"]
    for change in (lambda: system.open("new", "wb"), lambda: system.mkdir("new"), lambda: system.rm("empty")):
        with pytest.raises(aes_cluster.UsageError, match="only be read"):
            change()


def test_fsspec_shows_a_replaced_archive_as_it_is_now(files, program):
    url = "aescluster://run-1/a.csv::data.tar.enc"
    identities = set()
    for text in (b"old", b"new"):
        Path("data/run-1/a.csv").write_bytes(text)
        os.utime("data/run-1/a.csv", (0, 0))
        program("--input", "data", "--pack", "--force")
        opener = fsspec.open(url)
        identities.add(opener.fs.ukey("run-1/a.csv"))
        with opener as file:
            assert file.read() == text
    assert len(identities) == 2
