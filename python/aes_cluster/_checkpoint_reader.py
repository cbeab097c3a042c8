"""Loads a checkpoint from an encrypted tree or pack, on any number of ranks."""

import dataclasses
import io
import math
import os
import pickle
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import torch
from torch.distributed.checkpoint.metadata import Metadata, MetadataIndex, StorageMeta, TensorStorageMetadata
from torch.distributed.checkpoint.planner import LoadItemType, LoadPlan, LoadPlanner, ReadItem
from torch.distributed.checkpoint.storage import StorageReader
from torch.futures import Future

from aes_cluster import _native
from aes_cluster._archive import Archive
from aes_cluster._checkpoint_items import (
    METADATA_NAME,
    checkpoint_path,
    disarm,
    load_strangers_metadata,
    prefix_of,
)
from aes_cluster._errors import DamagedError, UsageError
from aes_cluster._options import KeyOptions, Name, check_may_be_pickled, reusable
from aes_cluster._readers import open_member
from aes_cluster._slices import select
from aes_cluster._streams import only_stream
from aes_cluster._torch_memory import bytes_of, current_streams, is_plain, is_within_reach


class _RawTensor(NamedTuple):
    """A stored tensor whose bytes can be read as they are."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    offset: int

    def start_of(self, item: ReadItem) -> int | None:
        """Where the item's bytes begin, if they are whole rows, and so lie together."""
        if tuple(item.lengths[1:]) != self.shape[1:]:
            return None
        first_row = item.storage_offsets[0] if self.shape else 0
        return self.offset + first_row * math.prod(self.shape[1:]) * self.dtype.itemsize


def _index_of(item: ReadItem) -> tuple[slice, ...]:
    return tuple(slice(start, start + n) for start, n in zip(item.storage_offsets, item.lengths, strict=True))


def _takes_bytes(target: torch.Tensor, dtype: torch.dtype) -> bool:
    is_simple = is_plain(target) and target.is_contiguous() and not (target.is_conj() or target.is_neg())
    return is_simple and target.dtype == dtype and is_within_reach(target.device)


class _ShardReader:
    """Reads the items that one file of a checkpoint holds."""

    def __init__(self, reader: _native.Reader, metadata: Metadata, name: str) -> None:
        self._reader = reader
        self._metadata = metadata
        self._name = name

    def whole_item(self, item: ReadItem) -> io.BytesIO:
        place = self._metadata.storage_data[item.storage_index]
        if getattr(place, "transform_descriptors", None):
            raise UsageError(
                f"{self._name}: was saved with extensions; mount it, and use PyTorch's own reader"
            )
        if place.offset + place.length > self._reader.size:
            raise DamagedError(f"{self._name}: is shorter than the checkpoint's metadata says")
        data = bytearray(place.length)
        self._reader.read([place.offset], [data], 0)
        return io.BytesIO(data)

    def read_tensors(self, items: list[ReadItem], planner: LoadPlanner) -> None:
        """Most go straight into their targets, in one call. Any other is read alone, and then copied."""
        raw = self._find_raw_tensors({item.storage_index for item in items})
        direct: dict[tuple[torch.device, int], tuple[ReadItem, torch.Tensor, int]] = {}
        others = []
        for item in items:
            target = planner.resolve_tensor(item).detach()
            if target.shape != item.lengths:
                raise UsageError(
                    f"{self._name}: {item.storage_index.fqn} is {item.lengths}, and not {target.shape}"
                )
            if target.layout != torch.strided:
                raise UsageError(
                    f"{self._name}: {item.storage_index.fqn} cannot be loaded into a sparse tensor"
                )
            stored = raw.get(item.storage_index)
            start = (
                stored.start_of(item)
                if stored and target.numel() and _takes_bytes(target, stored.dtype)
                else None
            )
            # The buffers of one call must not overlap, as tied weights would.
            if (
                start is not None
                and (memory := (target.device, target.untyped_storage().data_ptr())) not in direct
            ):
                direct[memory] = item, target, start
            else:
                others.append((item, target))

        targets = [target for _, target, _ in direct.values()]
        starts = [start for _, _, start in direct.values()]
        self._reader.read(starts, [bytes_of(each) for each in targets], only_stream(current_streams(targets)))
        for item, target, _ in direct.values():
            planner.commit_tensor(item, target)
        for item, target in others:
            target.copy_(self._read_alone(item, raw.get(item.storage_index), target.device))
            planner.commit_tensor(item, target)

    def _read_alone(self, item: ReadItem, stored: _RawTensor | None, device: torch.device) -> torch.Tensor:
        if stored is None:
            whole: torch.Tensor = torch.load(self.whole_item(item), map_location="cpu", weights_only=True)
            return whole if whole.shape == item.lengths else whole[_index_of(item)]
        runs = select(_index_of(item), stored.shape, stored.dtype.itemsize)
        tensor = torch.empty(
            runs.shape, dtype=stored.dtype, device=device if is_within_reach(device) else "cpu"
        )
        if tensor.numel():
            self._reader.read_runs(
                runs.offsets + stored.offset, bytes_of(tensor), only_stream(current_streams([tensor]))
            )
        return tensor[runs.rest]

    def _find_raw_tensors(self, indexes: set[MetadataIndex]) -> dict[MetadataIndex, _RawTensor]:
        """Those that begin as the Writer would begin one of the type and shape that the metadata gives."""
        candidates, starts, prefixes = {}, [], []
        for index in indexes:
            described, place = (
                self._metadata.state_dict_metadata[index.fqn],
                self._metadata.storage_data[index],
            )
            if not isinstance(described, TensorStorageMetadata):
                continue
            dtype = described.properties.dtype
            shape = next((tuple(each.sizes) for each in described.chunks if each.offsets == index.offset), ())
            prefix = prefix_of(dtype, shape)
            if place.length == len(prefix) + math.prod(shape) * dtype.itemsize:
                candidates[index] = _RawTensor(dtype, shape, place.offset + len(prefix))
                starts.append(place.offset)
                prefixes.append(prefix)
        found = [bytearray(len(prefix)) for prefix in prefixes]
        self._reader.read(starts, found, 0)
        return dict(
            pair
            for pair, own, wanted in zip(candidates.items(), found, prefixes, strict=True)
            if own == wanted
        )


class Reader(StorageReader):
    """For `dcp.load`. Every rank finds the key for itself.

    It also reads a checkpoint that PyTorch wrote and the program then encrypted. Anyone may have made one
    that has an envelope, so its pickles may hold only plain values and tensors, unless it is `trusted`.
    """

    def __init__(
        self, path: Name | None = None, *, trusted: bool = False, **options: Unpack[KeyOptions]
    ) -> None:
        self._path: Path | None = None
        self._trusted = trusted
        self._options = reusable(options)
        self._opened: tuple[Archive, Metadata] | None = None
        self._failure: Exception | None = None
        self.reset(path)

    def __getstate__(self) -> dict[str, object]:
        check_may_be_pickled(self._options, "this Reader")
        return {**self.__dict__, "_opened": None, "_failure": None}

    @property
    def checkpoint_id(self) -> Path | None:
        return self._path

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: str | os.PathLike[str]) -> bool:
        return "://" not in os.fspath(checkpoint_id)

    def reset(self, checkpoint_id: Name | None = None) -> None:
        if checkpoint_id is not None:
            self._path = checkpoint_path(checkpoint_id)
        self._opened = self._failure = None

    def read_metadata(self, *args: Any, **kwargs: Any) -> Metadata:
        # `dcp.load` drops the cause of a failure here, and asks again with a rank. The next step raises it.
        if "rank" in kwargs and self._failure is not None:
            return Metadata({})
        self.reset()
        try:
            self._opened = self._open()
        except Exception as error:
            self._failure = error
            raise
        return self._opened[1]

    def set_up_storage_reader(
        self, metadata: Metadata, is_coordinator: bool, *args: Any, **kwargs: Any
    ) -> None:
        if self._failure is not None:
            raise self._failure

    def prepare_local_plan(self, plan: LoadPlan) -> LoadPlan:
        return dataclasses.replace(plan, storage_data=self._checkpoint()[0]._opened().header)

    def prepare_global_plan(self, plans: list[LoadPlan]) -> list[LoadPlan]:
        if len({plan.storage_data for plan in plans}) > 1:
            raise DamagedError(
                f"{self._path}: the ranks have opened different checkpoints; was it being replaced?"
            )
        return plans

    def read_data(self, plan: LoadPlan, planner: LoadPlanner) -> Future[None]:
        archive, metadata = self._checkpoint()
        by_file = defaultdict(list)
        for item in plan.items:
            by_file[metadata.storage_data[item.storage_index].relative_path].append(item)
        for name, items in by_file.items():
            shard = _ShardReader(open_member(archive._opened(), name), metadata, f"{self._path}: {name}")
            shard.read_tensors([item for item in items if item.type != LoadItemType.BYTE_IO], planner)
            for item in items:
                if item.type == LoadItemType.BYTE_IO:
                    data = shard.whole_item(item)
                    planner.load_bytes(
                        item,
                        data
                        if self._trusts(archive)
                        else disarm(data, f"{self._path}: {item.storage_index.fqn}"),
                    )
        future: Future[None] = Future()
        future.set_result(None)
        return future

    def _trusts(self, archive: Archive) -> bool:
        return self._trusted or archive._opened().is_trusted

    def _checkpoint(self) -> tuple[Archive, Metadata]:
        if self._opened is None:
            self._opened = self._open()
        return self._opened

    def _open(self) -> tuple[Archive, Metadata]:
        if self._path is None:
            raise UsageError(
                "the checkpoint has no name; give the Reader a path, or give load a checkpoint_id"
            )
        if (self._path / METADATA_NAME).exists():
            if (self._path / f"{METADATA_NAME}.enc").exists():
                raise UsageError(
                    f"{self._path}: holds an unencrypted checkpoint too; move one of the two away"
                )
            raise UsageError(f"{self._path}: is not encrypted; load it with PyTorch's own reader")
        archive = Archive(self._path, **self._options)
        with archive.open(METADATA_NAME) as file:
            data = file.read()
        metadata = (
            pickle.loads(data) if self._trusts(archive) else load_strangers_metadata(data, archive.path)
        )
        if not isinstance(metadata, Metadata):
            raise DamagedError(f"{self._path}: its {METADATA_NAME} is not that of a checkpoint")
        metadata.storage_meta = getattr(metadata, "storage_meta", None) or StorageMeta()
        metadata.storage_meta.load_id = str(uuid.uuid4())
        return archive, metadata
