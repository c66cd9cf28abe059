"""Where the runner keeps the tokens and vectors that its experiments share."""

import os
from pathlib import Path
from typing import Protocol

from embedlab.artefacts import Artefact, read_artefact, write_artefact
from embedlab.config import cache_dir


class Store(Protocol):
    def get(self, key: str) -> Artefact | None:
        """The artefact, or None unless a `put` of it ran to its end."""

    def put(self, key: str, artefact: Artefact) -> Artefact:
        """Keep the artefact, and return it in the form that is cheapest to hold."""


class FileStore:
    """A folder per artefact: the words in Parquet, and each array in a `.npy` file."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def get(self, key: str) -> Artefact | None:
        return read_artefact(self.root / key)

    def put(self, key: str, artefact: Artefact) -> Artefact:
        return write_artefact(self.root / key, artefact)


def open_store() -> Store:
    """The server that STORE names, or else files in the cache folder."""
    if address := os.environ.get("STORE"):
        from embedlab.search_store import SearchStore

        return SearchStore(address)
    return FileStore(cache_dir() / "store")
