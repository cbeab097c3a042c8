"""Times a checkpoint of GPU tensors on one rank, beside PyTorch's unencrypted writer and reader."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch.distributed.checkpoint.filesystem import FileSystemReader, FileSystemWriter
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save
from torch.distributed.checkpoint.storage import StorageReader, StorageWriter

import aes_cluster.dcp

State = dict[str, torch.Tensor]
KEY = os.urandom(32)


def seconds_of(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(
    name: str,
    state: State,
    path: Path,
    repeats: int,
    writer: Callable[[], StorageWriter],
    reader: Callable[[], StorageReader],
) -> tuple[float, float]:
    """Returns the median rates of saving and of loading. What is loaded is compared with the state."""
    size = sum(tensor.nbytes for tensor in state.values()) / 1e9
    loaded = {key: torch.empty_like(tensor) for key, tensor in state.items()}
    saves, loads = [], []
    for _ in range(repeats):
        for tensor in loaded.values():
            tensor.zero_()
        saves.append(size / seconds_of(lambda: save(state, storage_writer=writer())))
        loads.append(size / seconds_of(lambda: load(loaded, storage_reader=reader())))
        if not all(torch.equal(loaded[key], state[key]) for key in state):
            raise SystemExit("what was loaded differs from what was saved")
        shutil.rmtree(path)
    for action, rates in (("save", saves), ("load", loads)):
        each = " ".join(f"{rate:.2f}" for rate in rates)
        print(f"{name + ' ' + action:28}{statistics.median(rates):7.2f} GB/s  ({each})", flush=True)
    return statistics.median(saves), statistics.median(loads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", default="/dev/shm", help="where the files go; default: /dev/shm")
    parser.add_argument("--tensors", type=int, default=128, help="how many of 64 MiB; default: 128")
    parser.add_argument("--repeats", type=int, default=5, help="default: 5")
    parser.add_argument("--peer-repeats", type=int, default=3, help="default: 3")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "torch.distributed is disabled")

    print(f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores; medians, and each run")
    state = {
        f"layer{i}.weight": torch.randn(4096, 8192, device="cuda", dtype=torch.bfloat16)
        for i in range(options.tensors)
    }
    with tempfile.TemporaryDirectory(dir=options.directory) as folder:
        path = Path(folder) / "checkpoint"
        ours = measure(
            "aes_cluster",
            state,
            path,
            options.repeats,
            lambda: aes_cluster.dcp.Writer(path, key=KEY),
            lambda: aes_cluster.dcp.Reader(path, key=KEY),
        )
        theirs = measure(
            "PyTorch, 8 threads",
            state,
            path,
            options.peer_repeats,
            lambda: FileSystemWriter(path, thread_count=8),
            lambda: FileSystemReader(path),
        )
    print(
        f"aes_cluster saves {ours[0] / theirs[0]:.1f} times and loads {ours[1] / theirs[1]:.1f} times as fast"
    )


if __name__ == "__main__":
    main()
