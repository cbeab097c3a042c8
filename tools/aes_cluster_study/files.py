"""Writes outputs so that none is left half written, and none replaces a timing log."""

from collections.abc import Iterable
from pathlib import Path

from .errors import UsageError

_HDF5_SIGNATURE = b"\x89HDF"
PICTURE_FORMATS = ("svg", "pdf", "png")


def is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE


def picture_format(path: Path) -> str:
    extension = path.suffix.lower().removeprefix(".")
    if extension not in PICTURE_FORMATS:
        raise UsageError(f"{path}: a picture's name must end in .svg, .pdf or .png")
    return extension


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], pictures: Iterable[Path] = ()) -> None:
    """Refuses to replace any HDF5 file, because `--output *.h5` would make the first log the output."""
    for picture in pictures:
        picture_format(picture)
    sources = {path.resolve() for path in inputs}
    seen = set()
    for path in outputs:
        if path.resolve() in seen:
            raise UsageError(f"{path}: named for two outputs")
        seen.add(path.resolve())
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise UsageError(f"{path}: an output must be a regular file in an existing folder")
        if path.exists() and is_hdf5(path):
            raise UsageError(f"{path}: this is an HDF5 file, and is not overwritten")
        if path.resolve() in sources:
            raise UsageError(f"{path}: this is one of the inputs, and is not overwritten")


def partial_of(path: Path) -> Path:
    return path.with_name(path.name + ".partial")


def write_whole(path: Path, content: str | bytes) -> None:
    partial = partial_of(path)
    try:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
