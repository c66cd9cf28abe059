import os
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from unittest import mock

import pandas as pd
import psutil

from embedlab import Tokenizer, load_dataset


def seconds(work, repeats=1):
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def seconds_and_megabytes(work):
    """The time of one run, and how far it raised this process's memory at its peak."""
    process, finished = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch():
        while not finished.wait(0.005):
            readings.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    taken = seconds(work)
    finished.set()
    return taken, (max(readings) - readings[0]) / 1e6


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


@cache
def short_texts(count):
    """A table of short texts in 20 classes: runs of words from the newsgroup posts."""
    posts = load_dataset("20ng")
    rows = [
        (" ".join(words[at : at + 20]), label)
        for words, label in zip(map(str.split, posts.texts), posts.labels, strict=True)
        for at in range(0, min(len(words) - 9, 400), 20)
    ]
    return pd.DataFrame(rows, columns=["text", "label"]).sample(count, random_state=0)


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


def contest(task, peer, ours, theirs, repeats=1, target=None):
    """Race two functions. They take turns, so that both meet the same machine."""
    times = [(seconds(ours), seconds(theirs)) for _ in range(repeats)]
    return race(task, peer, *map(min, zip(*times, strict=True)), target)
