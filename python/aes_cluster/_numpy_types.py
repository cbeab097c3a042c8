"""The types that NumPy and CuPy share."""

from typing import Any

import numpy as np

from aes_cluster._errors import SafetensorError


def dtype_called(name: str) -> np.dtype[Any]:
    if name == "bool" or hasattr(np, name):
        return np.dtype(name)
    try:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)
    except (ImportError, AttributeError):
        raise SafetensorError(f"NumPy has no {name}; install ml_dtypes, or load it with PyTorch") from None
