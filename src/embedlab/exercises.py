"""Exercises that check the reader's answer, and the edition of the course without solutions."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import numpy as np

NOT_ATTEMPTED = "Not attempted yet."
CORRECT = "Correct."


def _same(got: Any, expected: Any) -> bool:
    if isinstance(expected, Mapping):
        return (
            isinstance(got, Mapping)
            and got.keys() == expected.keys()
            and all(_same(got[key], value) for key, value in expected.items())
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(got, list | tuple | np.ndarray)
            and np.ndim(got if isinstance(got, np.ndarray) else [0]) > 0
            and len(got) == len(expected)
            and all(map(_same, got, expected))
        )
    if isinstance(expected, float | int):
        return (
            isinstance(got, float | int | np.number | np.bool_)
            and abs(float(got) - expected) < 1e-3
        )
    return isinstance(got, type(expected)) and bool(got == expected)


@dataclass(frozen=True)
class Exercise:
    """Cases of (arguments, expected answer), and a hint for when one of them fails."""

    cases: Sequence[tuple[tuple[Any, ...], Any]]
    hint: str

    def feedback(self, answer: Callable[..., Any]) -> str:
        for number, (arguments, expected) in enumerate(self.cases):
            call = f"{answer.__name__}({', '.join(map(repr, arguments))})"
            try:
                got = answer(*copy.deepcopy(arguments))
            except Exception as error:  # a slip in an answer should not stop Run All
                return f"Not yet: {call} raised {error!r}.\nHint: {self.hint}"
            if got is None and number == 0:
                return NOT_ATTEMPTED
            if not _same(got, expected):
                return f"Not yet: {call} gave {got!r}, not {expected!r}.\nHint: {self.hint}"
        return CORRECT

    def check(self, answer: Callable[..., Any]) -> None:
        print(self.feedback(answer))


def write_edition(notebooks: Path, folder: Path) -> list[Path]:
    """Copy the chapters without their solutions. A chapter that is already there is left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for path in sorted(notebooks.glob("[0-9]*.ipynb")):
        if not (folder / path.name).exists():
            notebook = nbformat.read(path, as_version=4)
            notebook.cells = [
                c for c in notebook.cells if "solution" not in c.metadata.get("tags", [])
            ]
            with (folder / path.name).open("x", encoding="utf-8") as file:
                nbformat.write(notebook, file)
            written.append(folder / path.name)
    return written
