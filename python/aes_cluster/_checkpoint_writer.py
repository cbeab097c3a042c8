"""Saves a checkpoint as an encrypted tree, with one file from each rank.

The plans that PyTorch passes between the ranks carry the keys: each rank adds a new public key to its own,
and the coordinator answers with a ticket for that rank's file.
"""

import dataclasses
import io
import os
import pickle
import threading
import uuid
import weakref
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import torch
from torch.distributed.checkpoint.filesystem import _StorageInfo
from torch.distributed.checkpoint.metadata import Metadata, MetadataIndex, StorageMeta
from torch.distributed.checkpoint.planner import SavePlan, SavePlanner
from torch.distributed.checkpoint.staging import BlockingAsyncStager
from torch.distributed.checkpoint.storage import StorageWriter, WriteResult
from torch.futures import Future

from aes_cluster import _native
from aes_cluster._checkpoint_items import METADATA_NAME, checkpoint_path, prefix_of, saved_by_torch
from aes_cluster._errors import UsageError
from aes_cluster._options import Name, WriteOptions, check_may_be_pickled, for_writing, reusable
from aes_cluster._streams import only_stream, wait_for_pinned
from aes_cluster._torch_memory import bytes_of, current_streams, is_plain, is_within_reach

_DCP_VERSION = "1.0.0"  # of PyTorch's layout


class _Request(NamedTuple):
    path: Path
    public_key: bytes


class _Assignment(NamedTuple):
    file_name: str
    ticket: bytes


class _Receipt(NamedTuple):
    """A rank's last result. A failure that it raised would not reach the coordinator, who must clear up."""

    assignment: _Assignment
    failure: Exception | None


def _forget_cached_plans() -> None:
    """A planner that caches would hand back the plans of an earlier save, whose keys are spent."""
    for name, cache in vars(SavePlanner).items():
        if name.startswith("_cached_") and isinstance(cache, dict):
            cache.clear()


def _pieces_of(data: torch.Tensor | io.BytesIO, name: str) -> list[Any]:
    """Bytes and contiguous tensors, which end to end are the item."""
    if isinstance(data, io.BytesIO):
        return [data.getvalue()]
    if data.layout != torch.strided:
        raise UsageError(
            f"{name} is a sparse tensor, which a checkpoint cannot restore; call .to_dense() on it"
        )
    tensor = data.detach()
    if not is_plain(tensor):
        return [saved_by_torch(data.detach().cpu()).getvalue()]
    tensor = tensor.resolve_conj().resolve_neg().contiguous()
    return [prefix_of(tensor.dtype, tensor.shape), tensor if is_within_reach(tensor.device) else tensor.cpu()]


def _write_shard(shard: _native.ShardWriter, plan: SavePlan, planner: SavePlanner) -> list[WriteResult]:
    assignment: _Assignment = plan.storage_data
    resolved = [planner.resolve_data(item) for item in plan.items]
    wait_for_pinned(each.data_ptr() for each in resolved if is_plain(each) and each.is_cpu)
    pieces: list[Any] = []
    results, offset = [], 0
    for item, data in zip(plan.items, resolved, strict=True):
        own = _pieces_of(data, item.index.fqn)
        size = sum(len(piece) if isinstance(piece, bytes) else piece.nbytes for piece in own)
        results.append(WriteResult(item.index, size, _StorageInfo(assignment.file_name, offset, size)))
        pieces += own
        offset += size
    stream = only_stream(current_streams(piece for piece in pieces if not isinstance(piece, bytes)))
    sources = [
        piece if isinstance(piece, bytes) else bytes_of(piece)
        for piece in pieces
        if isinstance(piece, bytes) or piece.numel()
    ]
    shard.write(assignment.ticket, sources, stream)
    return results


class _Save:
    """One save, on one rank."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.meta = StorageMeta(checkpoint_id=str(path), save_id=str(uuid.uuid4()))
        self.shard = _native.ShardWriter()
        # These two are the coordinator's.
        self._checkpoint: _native.CheckpointWriter | None = None
        self._assignments: list[_Assignment] = []

    def begin(self, plans: list[SavePlan], options: WriteOptions, overwrite: bool) -> list[SavePlan]:
        if others := {plan.storage_data.path for plan in plans} - {self.path}:
            raise UsageError(f"the ranks are saving different checkpoints, {self.path} and {min(others)}")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._checkpoint = _native.CheckpointWriter(bytes(self.path), for_writing(options), overwrite)
        weakref.finalize(self, self._checkpoint.abandon)  # also at exit, should the ranks lose each other
        for rank, plan in enumerate(plans):
            name = f"__{rank}_0.distcp"
            self._assignments.append(
                _Assignment(name, self._checkpoint.add_file(name.encode(), plan.storage_data.public_key))
            )
        return [
            dataclasses.replace(plan, storage_data=own)
            for plan, own in zip(plans, self._assignments, strict=True)
        ]

    def publish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        receipts: list[_Receipt] = [of_rank[-1].storage_data for of_rank in results]
        if self._checkpoint is None or [each.assignment for each in receipts] != self._assignments:
            raise UsageError(
                f"{self.path}: the ranks have mixed up two saves; let one end before the next begins"
            )
        for receipt in receipts:
            if receipt.failure is not None:
                receipt.failure.add_note(
                    f"This happened on the rank that writes {receipt.assignment.file_name}."
                )
                raise receipt.failure
        places = {result.index: result.storage_data for of_rank in results for result in of_rank[:-1]}
        data = pickle.dumps(
            dataclasses.replace(metadata, storage_data=places, storage_meta=self.meta, version=_DCP_VERSION)
        )
        shard = _native.ShardWriter()
        shard.write(self._checkpoint.add_file(METADATA_NAME.encode(), shard.public_key), [data], 0)
        sizes = [sum(result.size_in_bytes for result in of_rank) for of_rank in results]
        self._checkpoint.publish([*sizes, len(data)])

    def abandon(self) -> None:
        if self._checkpoint is not None:
            self._checkpoint.abandon()


class _OfThread(threading.local):
    """PyTorch makes all the calls of a save on one thread, so saves that overlap are told apart by that."""

    path: Path | None = None  # from a checkpoint_id, for the save that comes next
    save: _Save


class Writer(StorageWriter, BlockingAsyncStager):
    """For `dcp.save` and `dcp.async_save`. The checkpoint gets its name only when every rank's part is whole.

    Only the coordinator, which is rank 0, uses the keywords for keys. An earlier checkpoint of that name is
    replaced, unless `overwrite` is false. `async_save` first copies the state to the host.
    """

    def __init__(
        self, path: Name | None = None, *, overwrite: bool = True, **options: Unpack[WriteOptions]
    ) -> None:
        BlockingAsyncStager.__init__(self)
        self._path = None if path is None else checkpoint_path(path)
        self._overwrite = overwrite
        self._options = reusable(options)
        self._own = _OfThread()

    def __getstate__(self) -> dict[str, object]:
        check_may_be_pickled(self._options, "this Writer")
        return {**self.__dict__, "_own": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state, _own=_OfThread())

    @property
    def checkpoint_id(self) -> Path | None:
        return self._own.path or self._path

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: str | os.PathLike[str]) -> bool:
        return "://" not in os.fspath(checkpoint_id)

    def reset(self, checkpoint_id: Name | None = None) -> None:
        if checkpoint_id is not None:
            self._own.path = self._path = checkpoint_path(checkpoint_id)

    def set_up_storage_writer(self, is_coordinator: bool, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("use_collectives", True):
            raise UsageError(
                "use_collectives=False leaves the ranks no way to share a key, or to finish together"
            )
        if (path := self.checkpoint_id) is None:
            raise UsageError(
                "the checkpoint has no name; give the Writer a path, or give save a checkpoint_id"
            )
        self._own.path, self._own.save = None, _Save(path)
        _forget_cached_plans()

    def prepare_local_plan(self, plan: SavePlan) -> SavePlan:
        save = self._own.save
        return dataclasses.replace(plan, storage_data=_Request(save.path, save.shard.public_key))

    def prepare_global_plan(self, plans: list[SavePlan]) -> list[SavePlan]:
        return self._own.save.begin(plans, self._options, self._overwrite)

    def write_data(self, plan: SavePlan, planner: SavePlanner) -> Future[list[WriteResult]]:
        _forget_cached_plans()
        results, failure = [], None
        try:
            results = _write_shard(self._own.save.shard, plan, planner)
        except Exception as error:
            failure = error
        except BaseException:
            self._own.save.abandon()
            raise
        future: Future[list[WriteResult]] = Future()
        future.set_result([*results, WriteResult(MetadataIndex(""), 0, _Receipt(plan.storage_data, failure))])
        return future

    def finish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        try:
            self._own.save.publish(metadata, results)
        finally:
            self._own.save.abandon()


def _rebuild(path: Path | None, overwrite: bool, options: WriteOptions) -> Writer:
    return Writer(path, overwrite=overwrite, **options)


def _hand_over(writer: Writer) -> tuple[Callable[..., Writer], tuple[object, ...]]:
    """`async_save` may pass it through a pipe to a process of its own, and only that pickle gets a key."""
    return _rebuild, (writer.checkpoint_id, writer._overwrite, writer._options)


ForkingPickler.register(Writer, _hand_over)
