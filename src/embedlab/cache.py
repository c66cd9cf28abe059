"""Keys that change whenever a result could change, and writes that are all or nothing."""

import hashlib
import io
import os
import pickle
import sys
import tempfile
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from uuid import uuid4

import joblib

from embedlab import _STAMPS_AT_IMPORT, _source_stamps
from embedlab.config import PACKAGE

NUMERIC_LIBRARIES = (
    "numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "gensim", "xgboost", "xgboost-cpu",
    "keras", "jax", "jaxlib", "onnxruntime", "tokenizers", "pystemmer", "regex",
    "fasttext-community", "opentsne",
)  # fmt: skip
# No estimator depends on these, so editing them recomputes nothing.
ABOVE_THE_RUNNER = {
    "build", "cells", "claims", "cli", "course", "diagnostics", "exercises", "findings", "grid",
    "maps", "own_data", "pages", "plots", "predicting", "progress", "provenance", "publish",
    "reading", "recipe", "report", "supplies", "table_files", "tables", "verdicts",
}  # fmt: skip
_THIS_PROCESS = uuid4().hex


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        os.replace(scratch, path)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Stands for the content of a file that is too large to hash at every use."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def versions() -> dict[str, str]:
    """The installed version of every library that takes part in a result."""
    found = {"python": sys.version.split()[0]}
    for name in NUMERIC_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def source_hash() -> str:
    modules = sorted(path for path in PACKAGE.glob("*.py") if path.stem not in ABOVE_THE_RUNNER)
    return joblib.hash([file_hash(path) for path in modules])


class _Inspector(pickle.Pickler):
    """Walks an object and notes what its own pickle would not show: code, and files."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.packages: set[str] = set()
        self.contents: list[Any] = []

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, type | types.FunctionType):
            self.packages.add(str(part.__module__).partition(".")[0])
        elif hasattr(type(part), "content_stamp"):
            self.contents.append(part.content_stamp())
        return NotImplemented


_TRACKED = {"embedlab", "sklearn", *NUMERIC_LIBRARIES, *sys.stdlib_module_names} - {"__main__"}


def key_of(*parts: Any) -> str | None:
    """A hash of `parts`, this package's source and the library versions.

    None means "never cache this": `parts` holds code that the hash cannot see change, such as
    a function defined in a notebook cell or in the user's own module.
    """
    inspector = _Inspector()
    try:
        inspector.dump(parts)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    if inspector.packages - _TRACKED:
        return None
    return data_key(parts, inspector.contents)


def data_key(*parts: Any) -> str:
    """A hash of plain data, this package's source and the library versions."""
    changes = _source_stamps().items() - _STAMPS_AT_IMPORT.items()
    edits = sorted(change for change in changes if Path(change[0]).stem not in ABOVE_THE_RUNNER)
    # After an edit, the code in memory may not be the code on disk, so its results stay apart.
    apart = edits and (_THIS_PROCESS, edits)
    return joblib.hash((parts, source_hash(), versions(), apart), hash_name="sha1")
