"""Which bytes of a tensor an index needs."""

import operator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

# Each run costs a copy of its own, so runs that lie closer together than this are read as one.
_CLOSEST_RUNS_BYTES = 1024


class Selection(NamedTuple):
    offsets: npt.NDArray[np.uint64]  # of runs of equal length, within the tensor
    shape: tuple[int, ...]  # of the array that they fill
    rest: tuple[Any, ...]  # what is left to pick from that array


def _is_basic(item: object) -> bool:
    is_number = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return is_number or item is None or item is Ellipsis or isinstance(item, slice)


def _spell_out(items: tuple[Any, ...], dimensions: int) -> list[Any]:
    """One item for each dimension, and the Nones between them."""
    spare = dimensions - sum(item is not None and item is not Ellipsis for item in items)
    if spare < 0:
        raise IndexError(f"too many indices for a tensor of {dimensions} dimensions")
    if items.count(Ellipsis) > 1:
        raise IndexError("an index can have only one ellipsis")
    at = items.index(Ellipsis) if Ellipsis in items else len(items)
    return [*items[:at], *[slice(None)] * spare, *items[at + 1 :]]


def _picked(item: Any, length: int) -> range:
    if isinstance(item, slice):
        return range(length)[item]
    position = operator.index(item)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for a dimension of size {length}")
    return range(position % length, position % length + 1)


def select(index: Any, shape: tuple[int, ...], item_bytes: int) -> Selection:
    items = index if isinstance(index, tuple) else (index,)
    if not all(_is_basic(item) for item in items):
        return Selection(np.zeros(1, np.uint64), shape, items)  # a list or a mask may need any of it
    items = tuple(_spell_out(items, len(shape)))
    wanted = [_picked(item, n) for item, n in zip([i for i in items if i is not None], shape, strict=True)]

    # From the last dimension on, take as much as makes one run. The others give a run for each position.
    read = [each[::-1] if each.step < 0 else each for each in wanted]
    offsets = np.zeros(1, np.uint64)
    stride, is_one_run = item_bytes, True
    for axis in reversed(range(len(shape)) if all(wanted) else ()):
        own = read[axis]
        if is_one_run and stride * shape[axis] <= _CLOSEST_RUNS_BYTES:
            own = read[axis] = range(shape[axis])
        elif is_one_run and stride * own.step <= _CLOSEST_RUNS_BYTES:
            own = read[axis] = range(own.start, own[-1] + 1)
        starts = own[:1] if is_one_run and own.step == 1 else own
        positions = np.arange(starts.start, starts[-1] + 1, min(starts.step, shape[axis]), dtype=np.uint64)
        offsets = np.add.outer(positions * np.uint64(stride), offsets).reshape(-1)
        is_one_run = is_one_run and own.step == 1 and len(own) == shape[axis]
        stride *= shape[axis]

    rest: list[Any] = []
    pairs = zip(wanted, read, strict=True)
    for item in items:
        if item is None:
            rest.append(None)
            continue
        want, got = next(pairs)
        if not isinstance(item, slice):
            rest.append(got.index(want[0]))
        elif len(want) < 2:
            rest.append(slice(got.index(want[0]), got.index(want[0]) + 1) if want else slice(0, 0))
        else:
            step = want.step // got.step
            stop = got.index(want[-1]) + (1 if step > 0 else -1)
            rest.append(slice(got.index(want[0]), None if stop < 0 else stop, step))
    # The ellipsis keeps a single element an array.
    return Selection(offsets, tuple(len(each) for each in read), (*rest, Ellipsis))
