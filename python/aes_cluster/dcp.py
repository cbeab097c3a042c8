"""Encrypted checkpoints for torch.distributed.checkpoint. CUDA tensors are sealed and opened on their GPU.

dcp.save(state, storage_writer=aes_cluster.dcp.Writer("step-900"))
dcp.load(state, storage_reader=aes_cluster.dcp.Reader("step-900"))
"""

from aes_cluster._checkpoint_reader import Reader
from aes_cluster._checkpoint_writer import Writer

__all__ = ["Reader", "Writer"]
