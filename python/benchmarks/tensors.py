"""Times saving and loading GPU tensors, beside the peers that are installed. It needs PyTorch and a GPU."""

import argparse
import importlib.util
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

import aes_cluster
import aes_cluster.torch

State = dict[str, torch.Tensor]
KEY = os.urandom(32)
MIB = 1 << 20


def make_state(count: int, size: int) -> State:
    return {
        f"layer{i}.weight": torch.randn(size // 2, device="cuda", dtype=torch.bfloat16) for i in range(count)
    }


def check_equal(found: Any, state: State) -> None:
    if len(found) != len(state) or not all(torch.equal(found[name], state[name]) for name in state):
        raise SystemExit("what was loaded differs from what was saved")


def measure(
    name: str, state: State, repeats: int, work: Callable[[], Any], removes: Path | None = None
) -> None:
    """A save `removes` its file before each run. What a load returns is compared with the state."""
    rates, cores = [], []
    for _ in range(repeats):
        if removes:
            removes.unlink(missing_ok=True)
        torch.cuda.synchronize()
        start, cpu = time.perf_counter(), time.process_time()
        result = work()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        rates.append(sum(tensor.nbytes for tensor in state.values()) / seconds / 1e9)
        cores.append((time.process_time() - cpu) / seconds)
        if not removes:
            check_equal(result, state)
        del result
    each = " ".join(f"{rate:.1f}" for rate in rates)
    print(
        f"{name:32}{statistics.median(rates):7.2f} GB/s {statistics.median(cores):5.1f} cores  ({each})",
        flush=True,
    )


def time_ours(state: State, path: Path, repeats: int) -> None:
    measure(
        "aes_cluster save", state, repeats, lambda: aes_cluster.torch.save_file(state, path, key=KEY), path
    )
    measure("aes_cluster load", state, repeats, lambda: aes_cluster.torch.load_file(path, "cuda", key=KEY))


def time_safetensors(state: State, path: Path, repeats: int) -> None:
    measure("safetensors save", state, repeats, lambda: safetensors.torch.save_file(state, path), path)
    measure("safetensors load", state, repeats, lambda: safetensors.torch.load_file(path, "cuda"))


def time_instanttensor(state: State, path: Path, repeats: int) -> None:
    """It loads the file that safetensors has saved."""
    import instanttensor

    def load() -> State:
        with instanttensor.safe_open(str(path), framework="pt", device=0) as file:
            return dict(file.tensors())

    measure("InstantTensor load", state, repeats, load)


def time_tensorizer(state: State, path: Path, repeats: int) -> None:
    import tensorizer

    encryption = tensorizer.EncryptionParams.random()

    def save() -> None:
        serializer = tensorizer.TensorSerializer(str(path), encryption=encryption)
        serializer.write_state_dict(state)
        serializer.close()

    def load() -> State:
        decryption = tensorizer.DecryptionParams.from_key(encryption.key)
        with tensorizer.TensorDeserializer(
            str(path), device="cuda", num_readers=8, encryption=decryption
        ) as file:
            return dict(file)

    measure("tensorizer save, encrypted", state, repeats, save, path)
    measure("tensorizer load, encrypted", state, repeats, load)


def report_memory(state: State, path: Path) -> None:
    """The peak beyond the tensors, with mapped pages, of a load and a save that find no buffers kept."""

    def in_use() -> tuple[int, int]:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        free, total = torch.cuda.mem_get_info()
        return pages * os.sysconf("SC_PAGE_SIZE"), total - free

    def watch() -> None:
        while not done.wait(0.002):
            samples.append(in_use())

    aes_cluster.release_buffers()
    # PyTorch has the memory for the loaded tensors from the runs before.
    samples, done = [in_use()], threading.Event()
    watcher = threading.Thread(target=watch)
    watcher.start()
    aes_cluster.torch.load_file(path, "cuda", key=KEY)
    aes_cluster.torch.save_file(state, path, key=KEY)
    done.set()
    watcher.join()
    host, gpu = ((max(series) - series[0]) // MIB for series in zip(*samples, strict=True))
    print(f"extra memory: {gpu} MiB on the GPU, {host} MiB on the host", flush=True)


def time_one_core(state: State, path: Path, repeats: int) -> None:
    aes_cluster.torch.save_file(state, path, key=KEY)
    with path.open("rb", buffering=0) as file:
        while file.read(16 * MIB):  # which brings it into the page cache
            pass
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    measure(
        "aes_cluster load, one core",
        state,
        repeats,
        lambda: aes_cluster.torch.load_file(path, "cuda", key=KEY),
    )
    report_memory(state, path)
    os.sched_setaffinity(0, cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", default="/dev/shm", help="where the files go; default: /dev/shm")
    parser.add_argument("--disk", help="a folder on a disk, for the load from the page cache on one core")
    parser.add_argument("--tensors", type=int, default=128, help="how many of 64 MiB; default: 128")
    parser.add_argument("--repeats", type=int, default=5, help="default: 5")
    parser.add_argument("--peer-repeats", type=int, default=3, help="0 leaves the peers out; default: 3")
    options = parser.parse_args()

    print(f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores; medians, and each run")
    with tempfile.TemporaryDirectory(dir=options.directory) as folder:
        path = Path(folder) / "tensors.safetensors"
        print(f"{options.tensors} tensors of 64 MiB")
        state = make_state(options.tensors, 64 * MIB)
        time_ours(state, path, options.repeats)
        report_memory(state, path)
        if options.disk:
            with tempfile.TemporaryDirectory(dir=options.disk) as on_disk:
                time_one_core(state, Path(on_disk) / "tensors", options.repeats)
        peers = {
            "safetensors": time_safetensors,
            "instanttensor": time_instanttensor,
            "tensorizer": time_tensorizer,
        }
        for name, time_peer in peers.items():
            if options.peer_repeats and importlib.util.find_spec(name):
                time_peer(state, path, options.peer_repeats)

        print("10,000 tensors of 64 KiB")
        state = make_state(10_000, 64 * 1024)
        time_ours(state, path, options.repeats)
        time_safetensors(state, path, options.repeats)


if __name__ == "__main__":
    main()
