"""A vocabulary with its arrays, in a folder that loads fast and runs no code."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from embedlab.cache import atomic


@dataclass(frozen=True)
class Artefact:
    """Words, arrays that refer to them, and a few facts, such as what they cost to make."""

    words: list[str]
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]


def write_artefact(folder: Path, artefact: Artefact) -> Artefact:
    """Write it, and return it with its arrays memory-mapped from the files."""
    with atomic(folder / "words.parquet") as path:
        parquet.write_table(pa.table({"word": pa.array(artefact.words, pa.large_string())}), path)
    for name, array in artefact.arrays.items():
        with atomic(folder / f"{name}.npy") as path:
            np.save(path, array)
    # The manifest comes last: it is what marks the artefact as complete.
    with atomic(folder / "manifest.json") as path:
        manifest = {"arrays": list(artefact.arrays), "facts": artefact.facts}
        path.write_text(json.dumps(manifest), encoding="utf-8")
    return replace(artefact, arrays=_mapped(folder, artefact.arrays))


def _mapped(folder: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    return {name: np.load(folder / f"{name}.npy", mmap_mode="c") for name in names}


def read_artefact(folder: Path) -> Artefact | None:
    """The artefact with its arrays memory-mapped, or None unless it was written to the end."""
    if not (folder / "manifest.json").exists():
        return None
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    return Artefact(
        parquet.ParquetFile(folder / "words.parquet").read()["word"].to_pylist(),
        _mapped(folder, manifest["arrays"]),
        manifest["facts"],
    )
