"""Progress bars that appear only once the work has proved slow."""

from collections.abc import Iterable
from multiprocessing import current_process
from typing import Any

from tqdm.auto import tqdm


def progress(title: str, steps: Iterable[Any] | None = None, **options: Any) -> Any:
    # A worker's bar would reach a notebook as lines of red text. Its parent shows one instead.
    if current_process().name != "MainProcess":
        options["disable"] = True
    return tqdm(steps, title, leave=False, delay=2, **options)
