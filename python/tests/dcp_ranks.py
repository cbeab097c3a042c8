"""One rank of a test in test_dcp.py: dcp_ranks.py SCENE DEVICE RANK RANKS."""

import atexit
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.state_dict_saver import AsyncCheckpointerType
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Shard

from aes_cluster.dcp import Reader, Writer


class Training:
    def __init__(self, mesh, seed):
        torch.manual_seed(seed)
        self.device = mesh.device_type
        layers = [torch.nn.Linear(33, 65), torch.nn.Tanh(), torch.nn.Linear(65, 1)]
        self.model = fully_shard(torch.nn.Sequential(*layers).to(self.device), mesh=mesh)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=0.01 * seed)

    def run(self, steps):
        losses = []
        for step in steps:
            torch.manual_seed(100 * step + dist.get_rank())
            loss = self.model(torch.randn(8, 33).to(self.device)).square().mean()
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            losses.append(loss.item())
        return losses

    def state(self):
        return dict(zip(("model", "optimizer"), get_state_dict(self.model, self.optimizer), strict=True))

    def finish(self, name):
        losses = self.run(range(3, 6))
        torch.save(
            [losses, [each.to_local().cpu() for each in self.model.parameters()]], f"{name}-{dist.get_rank()}"
        )


def train(mesh):
    training = Training(mesh, 1)
    training.run(range(3))
    dcp.save(training.state(), storage_writer=Writer("step-3", recipient=os.environ.get("RECIPIENT")))
    training.finish("straight")


def resume(mesh):
    training = Training(mesh, 2)
    state = training.state()
    dcp.load(state, storage_reader=Reader("step-3", identity="../me" if "RECIPIENT" in os.environ else None))
    set_state_dict(
        training.model,
        training.optimizer,
        model_state_dict=state["model"],
        optim_state_dict=state["optimizer"],
    )
    training.finish("resumed")


def whole_tensors():
    return {
        "wide": torch.arange(6 * 3000.0).reshape(6, 3000),
        "cube": torch.arange(6 * 6 * 5).reshape(6, 6, 5),
    }


def sharded(mesh, dimension):
    def shard(whole):
        own = whole.chunk(mesh.size(), dimension)[dist.get_rank()].contiguous().clone().to(mesh.device_type)
        return DTensor.from_local(own, mesh, [Shard(dimension)], shape=whole.shape, stride=whole.stride())

    return {name: shard(whole) for name, whole in whole_tensors().items()}


def save_shards(mesh):
    """Only rank 0 has a key."""
    if dist.get_rank() != 0:
        os.environ["AES_CLUSTER_KEY_FILE"] = "absent"
    planner = dcp.DefaultSavePlanner(enable_plan_caching=True)
    for _ in range(2):
        dcp.save(sharded(mesh, 0), storage_writer=Writer("rows"), planner=planner)
    dcp.async_save(sharded(mesh, 1), storage_writer=Writer("columns")).result()


def save_in_a_process(mesh):
    kind = AsyncCheckpointerType.PROCESS
    dcp.async_save(
        sharded(mesh, 0), storage_writer=Writer("rows", key=bytes(32)), async_checkpointer_type=kind
    ).result()


def load_shards(mesh):
    for name in ("rows", "columns"):
        for dimension in (0, 1):
            wanted = sharded(mesh, dimension)
            state = {key: torch.zeros_like(each) for key, each in wanted.items()}
            dcp.load(state, storage_reader=Reader(name))
            assert all(torch.equal(state[key].to_local(), wanted[key].to_local()) for key in wanted)


def fail_on_rank_one(mesh, failure):
    class Failing(dcp.DefaultSavePlanner):
        def resolve_data(self, item):
            if dist.get_rank() == 1:
                failure()
            return super().resolve_data(item) * 0

    dcp.save(sharded(mesh, 0), storage_writer=Writer("rows"), planner=Failing())


def raise_on_rank_one(mesh):
    try:
        fail_on_rank_one(mesh, lambda: 1 / 0)
    except dcp.CheckpointException as error:
        Path(f"../failure-{dist.get_rank()}").write_text(str(error))


def save_under_two_names(mesh):
    dcp.save(sharded(mesh, 0), storage_writer=Writer(f"of rank {dist.get_rank()}"))


def die_on_rank_one(mesh):
    fail_on_rank_one(mesh, lambda: os._exit(9))


if __name__ == "__main__":
    scene, device, rank, ranks = sys.argv[1:]
    if device == "cuda":
        torch.cuda.set_device(0)
    # NCCL would want a GPU for each rank.
    dist.init_process_group(
        "gloo", f"file://{Path.cwd().parent}/meeting-{scene}-{ranks}", rank=int(rank), world_size=int(ranks)
    )
    globals()[scene](init_device_mesh(device, (int(ranks),)))
    dist.destroy_process_group()
    # One of Gloo's threads may still be freeing a tensor, and would abort an interpreter that is ending.
    atexit._run_exitfuncs()
    os._exit(0)
