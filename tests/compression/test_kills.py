"""Kills jobs that compress, and resumes them in such a way that they compress to other bytes.

KILL_AT_CALL and FAULT_SHIM name those two tools of the command-line tests. Where a kill strikes also depends
on the program's threads.
"""

import json
import mmap
import os
import shlex
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from random import Random

import pytest
from other_readers import HEADER_BYTES, MIB, SLAB_BYTES, check_same, write_stream
from samples import KEY, PROGRAM, make_folder, run_program, text
from witness import SEALED_CHUNK_BYTES, Witness, cipher_of, read_checkpoint

KILLER = Path(os.environ["KILL_AT_CALL"]).absolute()
FAULT_SHIM = Path(os.environ["FAULT_SHIM"]).absolute()
KILLED = 137
# A checkpoint comes only after every thread of every rank has taken a slab.
LARGE_BYTES = 7 * SLAB_BYTES + 100_000
PART_BYTES = 200_000
OPTIONS = {"file": [], "parts": ["--split", str(PART_BYTES)], "pack": ["--pack"], "tree": []}
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_plm_rsh_agent": "false",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


@pytest.fixture
def data():
    """It lies in tmpfs, where writing again to a mapped page changes no time of the file."""
    with tempfile.TemporaryDirectory(prefix="aes_cluster-kills-", dir="/dev/shm") as folder:
        make_folder(Path(folder, "data"), LARGE_BYTES)
        yield Path(folder, "data")


class Jobs:
    """A series of jobs on one output, in the folder `out`."""

    def __init__(self, kind: str, ranks: int, data: Path) -> None:
        self.kind, self.ranks = kind, ranks
        self.input = data if kind in ("pack", "tree") else data / "sub/large"
        self.folder = Path("out")
        self.output = self.folder / ("data.enc.parts" if kind == "parts" else "data.enc")
        self.part_chunks = (PART_BYTES - HEADER_BYTES) // SEALED_CHUNK_BYTES if kind == "parts" else 0
        self.random = Random(f"{kind} {ranks}")
        # One process is killed before a call that changes a file, and one of several after it has written
        # some bytes. This bound on either number falls whenever a job ends first.
        self.latest_kill = 120 if ranks == 1 else 400_000
        self.large = data / "sub/large"
        self.has_new_ctime = False
        if self.input == self.large:
            with self.large.open("r+b") as file:
                self.mapped = mmap.mmap(file.fileno(), 0)
            self.mapped[:] = self.mapped[:]

    def begin(self) -> Witness:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.has_new_ctime = False
        return Witness(self.folder, self.part_chunks)

    def change_input(self) -> None:
        """Keeps the size and the mtime. A frame grows or shrinks, and so moves all that follow it.

        A folder's files must not be open for writing, so their ctime shows the change. A tree then begins
        that file again. A pack would refuse to resume, so it gets no change.
        """
        start = self.random.randrange(LARGE_BYTES - 40_000)
        new = self.random.choice([bytes, self.random.randbytes])(40_000)
        if self.input == self.large:
            self.mapped[start : start + len(new)] = new
        elif self.kind == "tree" and self.random.random() < 0.4:
            before = self.large.stat()
            with self.large.open("r+b") as file:
                os.pwrite(file.fileno(), new, start)
            os.utime(self.large, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.has_new_ctime = True

    def launcher(self, transport: str, kill_at: int) -> list[object]:
        if self.ranks == 1:
            return [KILLER, kill_at] if kill_at else []
        # KILLER would also strike while MPI starts, which can make mpirun hang.
        victim = 0 if transport == "scatter" else self.random.randrange(self.ranks)
        fault = f"FAULT=call=write file=partial rank={victim} after={kill_at} signal=9"
        return ["mpirun", "-n", self.ranks, *(["env", f"LD_PRELOAD={FAULT_SHIM}", fault] if kill_at else [])]

    def run(self, level: int, kill_at: int = 0) -> subprocess.CompletedProcess:
        transport = self.random.choice(["posix", "mpiio", "scatter"]) if self.ranks > 1 else "auto"
        command = [*self.launcher(transport, kill_at), PROGRAM, *OPTIONS[self.kind], "--io", transport]
        command += ["--input", self.input, "--output", self.folder / "data.enc", "--compress-level", level]
        command += ["--resume", "--checkpoint-interval", "0.001", "--backend", "cpu"]
        command += ["--threads", 2 if self.ranks == 1 else 1]
        words = [*map(str, command), "--no-timings", "--quiet", "--json"]
        # What killed ranks leave behind goes with the test's folder.
        scratch = {"TMPDIR": str(Path.cwd()), "OMPI_MCA_btl_vader_backing_directory": str(Path.cwd())}
        environment = os.environ | MPI_SETTINGS | scratch
        print("$", shlex.join(words))
        ended = subprocess.run(
            words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
        )
        print(f"{ended.stderr}[exit {ended.returncode}]")
        assert ended.returncode in ((0, KILLED) if kill_at else (0,))
        return ended

    def run_and_kill(self, level: int) -> None:
        """Most kills come late until some work is saved, and early from then on, while it is taken over."""
        likeliest = self.latest_kill * (0.1 if read_checkpoint(self.folder).saved_bytes else 0.7)
        kill_at = round(self.random.triangular(1, self.latest_kill, likeliest))
        if self.run(level, kill_at).returncode == 0:
            self.latest_kill = max(kill_at, self.latest_kill * 7 // 8)

    def finish(self, level: int) -> int:
        """Returns the bytes that the job took over."""
        saved_bytes = read_checkpoint(self.folder).saved_bytes
        ended = self.run(level)
        resumed_bytes = json.loads(ended.stdout)["resumed_bytes"]
        # What a change to the input or a kill in the middle of a write has spoilt does not count.
        lost_some = "compressed again" in ended.stderr
        if self.kind != "tree":
            assert resumed_bytes < saved_bytes if lost_some else resumed_bytes == saved_bytes
        elif not self.has_new_ctime and not lost_some:
            assert resumed_bytes >= saved_bytes  # the finished files count too
        assert list(self.folder.iterdir()) == [self.output]
        return resumed_bytes

    def check_output(self) -> None:
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            restored = Path(scratch, "restored")
            unpack = ["--unpack"] if self.kind == "pack" else []
            run_program("decrypt", "--input", self.output, "--output", restored, "--no-sync", *unpack)
            check_same(restored, self.input)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", OPTIONS)
def test_no_nonce_seals_two_texts(kind, ranks, data):
    jobs = Jobs(kind, ranks, data)
    # A kill may miss, so the rounds go on until each of these has happened.
    awaited = {"work was taken over", "a job was killed while it took over", "the stream changed"}
    for round_number in count(1):
        witness = jobs.begin()
        for _ in range(jobs.random.choice([3, 6, 12] if ranks == 1 else [3, 5])):
            jobs.run_and_kill(level=jobs.random.choice([1, 3, 5]))
            witness.look()
            if jobs.output.exists():
                break
            if jobs.random.random() < 0.5:
                jobs.change_input()
        else:
            if jobs.finish(level=2) > 0:
                awaited.discard("work was taken over")
            witness.look()
        jobs.check_output()
        assert witness.sealed
        if witness.has_seen_mixed_salts:
            awaited.discard("a job was killed while it took over")
        if witness.has_seen_the_stream_change():
            awaited.discard("the stream changed")
        if not awaited and round_number >= (6 if ranks == 1 else 1):
            return
        assert round_number < 40, f"it never happened that {' or that '.join(awaited)}"


def first_frame(encrypted: Path) -> bytes:
    write_stream(KEY, encrypted, Path("stream"))
    stream = Path("stream").read_bytes()
    start = 8 + int.from_bytes(stream[4:8], "little")
    return stream[start : start + int.from_bytes(stream[32:36], "little")]


def test_a_resumed_job_keeps_the_stopped_jobs_frames_under_a_new_salt(data):
    jobs = Jobs("file", 1, data)
    for level in ("1", "6"):
        run_program("--input", jobs.input, "--output", level, "--compress-level", level)
    assert first_frame(Path("1")) != first_frame(Path("6"))
    for call in count(1):
        jobs.begin()
        assert jobs.run(level=1, kill_at=call).returncode == KILLED, "no checkpoint was saved"
        if (stopped := read_checkpoint(jobs.folder)).saved_bytes:
            break
    assert jobs.finish(level=6) >= SLAB_BYTES
    assert first_frame(jobs.output) == first_frame(Path("1"))
    assert jobs.output.read_bytes()[:HEADER_BYTES] not in stopped.headers
    jobs.check_output()


def test_the_witness_notices_a_nonce_that_is_used_twice():
    Path("out").mkdir()
    Path("data").write_bytes(text(MIB))
    run_program("--input", "data", "--output", "out/data.enc", "--compress")
    witness = Witness(Path("out"))
    witness.look()
    header = Path("out/data.enc").read_bytes()[:HEADER_BYTES]
    cipher = cipher_of(header)
    Path("out/data.enc").write_bytes(header + cipher.aes.encrypt(cipher.base_nonce.to_bytes(12), b"x", None))
    with pytest.raises(AssertionError, match="chunk 0 of the output reuses a nonce"):
        witness.look()
