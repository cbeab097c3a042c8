"""The MAX and SUM bounds of Mukherjee et al. on a kernel's time.

A warp needs some cycles of arithmetic and some of memory. If the scheduler hides one wholly behind the other,
the warp costs the larger (MAX); if it hides nothing, it costs both (SUM). The cycles here are those for which
the warp occupies a multiprocessor's integer units or its memory pipe.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

WARP = 32
INTEGER_LANES = 64  # of a multiprocessor, from Volta to Hopper
BANKS = 32
LINE_BYTES = 128  # what the memory pipe moves in a cycle
TABLE_ENTRIES = 256

# These kernels keep several copies of a table, each in one bank. The number is how many lanes share a copy.
# The other kernels have one copy, spread over all banks.
_LANES_IN_A_BANK = {"mukherjee-aes": 4, "mukherjee-aes-secure": 1, "banked-aes": 1, "banked-blowfish": 1}


class BlockCost(NamedTuple):
    """The work for one cipher block. The benchmark takes these counts from the kernel's source."""

    kernel: str
    block_bytes: int
    lookups: int
    lookup_memory: str
    state_accesses: int
    arithmetic: int
    global_accesses: int


@cache
def lookup_cycles(memory: str, lanes_in_a_bank: int | None) -> float:
    """Returns the mean number of cycles that a warp needs for one table lookup with random indices.

    Lanes that want the same entry are served together. Different entries of one bank are served in turn.
    """
    indices = np.random.default_rng(0).integers(TABLE_ENTRIES, size=(4096, WARP))
    if memory != "shared":
        # Each cycle serves one address of constant memory, or one cache line of global memory.
        queues = np.zeros_like(indices)
    elif lanes_in_a_bank:
        queues = np.broadcast_to(np.arange(WARP) // lanes_in_a_bank, indices.shape)
    else:
        queues = indices % BANKS
    wanted = np.zeros((len(indices), BANKS, TABLE_ENTRIES), bool)
    wanted[np.arange(len(indices))[:, None], queues, indices] = True
    return float(wanted.sum(axis=2).max(axis=1).mean())


def kernel_bounds(cost: BlockCost, size: int, multiprocessors: int, clock_hz: float) -> tuple[float, float]:
    """Returns the seconds under MAX and under SUM. `size` must be enough to fill the multiprocessors."""
    arithmetic = cost.arithmetic * WARP / INTEGER_LANES
    # A table of bytes in global memory spans only two cache lines, so a lookup is counted as one cycle.
    # The constant-time Blowfish is the exception: each of its entries has a cache line to itself.
    packed = cost.lookup_memory == "global" and cost.kernel != "mukherjee-blowfish-secure"
    lookup = 1.0 if packed else lookup_cycles(cost.lookup_memory, _LANES_IN_A_BANK.get(cost.kernel))
    data = cost.global_accesses * WARP * cost.block_bytes / LINE_BYTES
    memory = cost.lookups * lookup + cost.state_accesses + data
    seconds_a_cycle = size / cost.block_bytes / WARP / multiprocessors / clock_hz
    return max(arithmetic, memory) * seconds_a_cycle, (arithmetic + memory) * seconds_a_cycle
