"""Progress bars that appear only once the work has proved slow."""

from collections.abc import Iterable
from multiprocessing import current_process
from threading import Timer
from typing import Any

from tqdm.auto import tqdm

DELAY_SECONDS = 2


class _Bar(tqdm):
    def close(self) -> None:
        self.total = None  # or a notebook would keep, in red, the bar of a fit that stopped early
        super().close()


def progress(title: str, steps: Iterable[Any] | None = None, **options: Any) -> Any:
    # A worker's bar would reach a notebook as lines of red text. Its parent shows one instead.
    if current_process().name != "MainProcess":
        options["disable"] = True
    bar = _Bar(steps, title, leave=False, delay=DELAY_SECONDS, **options)
    if not bar.disable:  # tqdm alone would stay hidden until a step ends, which can take minutes
        reminder = Timer(DELAY_SECONDS + 0.1, bar.update, [0])
        reminder.daemon = True
        reminder.start()
    return bar
