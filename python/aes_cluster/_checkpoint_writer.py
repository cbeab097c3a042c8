"""Saves a checkpoint as an encrypted tree, with one file from each rank.

The plans that PyTorch passes between the ranks carry the keys: each rank adds a new public key to its own,
and the coordinator answers with a ticket for that rank's file.
"""

import dataclasses
import io
import os
import pickle
import uuid
import weakref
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
from aes_cluster._options import Name, WriteOptions, for_writing
from aes_cluster._streams import only_stream, wait_for_pinned
from aes_cluster._torch_memory import bytes_of, current_streams, is_plain, is_within_reach

_DCP_VERSION = "1.0.0"  # of PyTorch's layout


class _Assignment(NamedTuple):
    file_name: str
    ticket: bytes


def _forget_cached_plans() -> None:
    """A planner that caches would hand back the plans of an earlier save, whose keys are spent."""
    for name, cache in vars(SavePlanner).items():
        if name.startswith("_cached_") and isinstance(cache, dict):
            cache.clear()


def _pieces_of(data: torch.Tensor | io.BytesIO) -> list[Any]:
    """Bytes and contiguous tensors, which end to end are the item."""
    if isinstance(data, io.BytesIO):
        return [data.getvalue()]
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
        own = _pieces_of(data)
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


class Writer(StorageWriter, BlockingAsyncStager):
    """For `dcp.save` and `dcp.async_save`. The checkpoint gets its name only when every rank's part is whole.

    Only the coordinator, which is rank 0, uses the keywords for keys. An earlier checkpoint of that name is
    replaced, unless `overwrite` is false. `async_save` first copies the state to the host.
    """

    def __init__(
        self,
        path: Name | None = None,
        *,
        overwrite: bool = True,
        cache_staged_state_dict: bool = False,
        **options: Unpack[WriteOptions],
    ) -> None:
        BlockingAsyncStager.__init__(self, cache_staged_state_dict=cache_staged_state_dict)
        self._path: Path | None = None
        self._overwrite = overwrite
        self._options = options
        self._shard: _native.ShardWriter | None = None
        self._unfinished: _native.CheckpointWriter | None = None
        self._save_id = ""
        self.reset(path)

    def __getstate__(self) -> dict[str, object]:
        """`async_save` may hand this to another process."""
        return {**self.__dict__, "_shard": None, "_unfinished": None, "state_dict_cache": None}

    @property
    def checkpoint_id(self) -> Path | None:
        return self._path

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: str | os.PathLike[str]) -> bool:
        return "://" not in os.fspath(checkpoint_id)

    def reset(self, checkpoint_id: Name | None = None) -> None:
        if checkpoint_id is not None:
            self._path = checkpoint_path(checkpoint_id)
        self._save_id = str(uuid.uuid4())

    def storage_meta(self) -> StorageMeta:
        return StorageMeta(checkpoint_id=str(self._path), save_id=self._save_id)

    def set_up_storage_writer(self, is_coordinator: bool, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("use_collectives", True):
            raise UsageError(
                "use_collectives=False leaves the ranks no way to share a key, or to finish together"
            )
        self._abandon()
        _forget_cached_plans()

    def prepare_local_plan(self, plan: SavePlan) -> SavePlan:
        self._shard = _native.ShardWriter()
        return dataclasses.replace(plan, storage_data=self._shard.public_key)

    def prepare_global_plan(self, plans: list[SavePlan]) -> list[SavePlan]:
        if self._path is None:
            raise UsageError(
                "the checkpoint has no name; give the Writer a path, or give save a checkpoint_id"
            )
        self._path.parent.mkdir(parents=True, exist_ok=True)
        checkpoint = _native.CheckpointWriter(bytes(self._path), for_writing(self._options), self._overwrite)
        self._unfinished = checkpoint
        weakref.finalize(self, checkpoint.abandon)  # also at exit, should the ranks lose each other
        assigned = []
        for rank, plan in enumerate(plans):
            name = f"__{rank}_0.distcp"
            ticket = checkpoint.add_file(name.encode(), plan.storage_data)
            assigned.append(dataclasses.replace(plan, storage_data=_Assignment(name, ticket)))
        return assigned

    def write_data(self, plan: SavePlan, planner: SavePlanner) -> Future[list[WriteResult]]:
        _forget_cached_plans()
        shard, self._shard = self._shard, None
        try:
            if shard is None:
                raise UsageError("a Writer makes one save at a time")
            results = _write_shard(shard, plan, planner)
        except Exception as error:
            # Were it raised here, the coordinator would never be told, and would keep the partial checkpoint.
            error.add_note(f"This happened on the rank that writes {plan.storage_data.file_name}.")
            results = [WriteResult(MetadataIndex(""), 0, error)]
        except BaseException:
            self._abandon()
            raise
        future: Future[list[WriteResult]] = Future()
        future.set_result(results)
        return future

    def finish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        try:
            self._publish(metadata, results)
        finally:
            self._abandon()

    def _publish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        places = {result.index: result.storage_data for of_rank in results for result in of_rank}
        for place in places.values():
            if isinstance(place, Exception):
                raise place
        if self._unfinished is None:
            raise UsageError("a Writer makes one save at a time")
        data = pickle.dumps(
            dataclasses.replace(
                metadata, storage_data=places, storage_meta=self.storage_meta(), version=_DCP_VERSION
            )
        )
        shard = _native.ShardWriter()
        shard.write(self._unfinished.add_file(METADATA_NAME.encode(), shard.public_key), [data], 0)
        sizes = [sum(result.size_in_bytes for result in of_rank) for of_rank in results]
        self._unfinished.publish([*sizes, len(data)])

    def _abandon(self) -> None:
        checkpoint, self._unfinished = self._unfinished, None
        if checkpoint is not None:
            checkpoint.abandon()
