import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from unittest import mock

from embedlab import Tokenizer, load_dataset


def seconds(work, repeats=1):
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def cold_cache():
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, EMBEDLAB_CACHE=folder),
    ):
        yield folder


@cache
def training_tokens(dataset):
    return Tokenizer().transform(load_dataset(dataset).train.texts)


def race(task, peer, ours, theirs, target=None):
    """A row of a table. The ratio is the peer's time over ours."""
    ratio = theirs / ours
    verdict = "–" if target is None else f"{target:.3g}: {'met' if ratio >= target else 'MISSED'}"
    return {
        "Task": task,
        "Peer": peer,
        "Ours, s": f"{ours:.3g}",
        "Peer, s": f"{theirs:.3g}",
        "Ratio": f"{ratio:.2f}",
        "Target": verdict,
    }
