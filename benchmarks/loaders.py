"""Reading the public corpora, and users' files."""

import re
import tarfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.timing import cold_cache, contest, short_texts
from embedlab import datasets, load_dataset, read_corpus

AS_TYPED = {"dtype": str, "keep_default_na": False}
FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), partial(pd.read_csv, **AS_TYPED)),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True, dtype=False),
    ),
    "parquet": (partial(pd.DataFrame.to_parquet, index=False), pd.read_parquet),
    "xlsx": (
        partial(
            pd.DataFrame.to_excel,
            index=False,
            engine_kwargs={"options": {"strings_to_formulas": False, "strings_to_urls": False}},
        ),
        partial(pd.read_excel, engine="calamine", **AS_TYPED),
    ),
}


def _untar(path, pattern):
    with tarfile.open(path) as tar:
        return [
            (member.name, tar.extractfile(member).read().decode("latin-1"))
            for member in tar
            if member.isfile() and re.search(pattern, member.name)
        ]


def _corpora():
    for name, pattern in (("20ng-raw", "bydate"), ("imdb", "/(pos|neg)/")):
        edition, (path,) = datasets.fetch(name)
        if edition.name == "publisher":
            with cold_cache():
                for when in ("First", "Later"):
                    sides = partial(load_dataset, name), partial(_untar, path, pattern)
                    yield contest(f"{when} `load_dataset('{name}')`", "`tarfile`", *sides)


def _with_pandas(read, path):
    table = read(path)
    table = table.assign(text=table.text.str.strip(), label=table.label.str.strip())
    table = table[(table.text != "") & (table.label != "")]
    return table.text.tolist(), table.label.to_numpy(str)


def files():
    yield from _corpora()
    with cold_cache() as folder:
        for rows in (1000, 100_000):
            for suffix, (write, read) in FORMATS.items():
                write(short_texts(rows), path := Path(folder, f"texts.{suffix}"))
                sides = partial(read_corpus, path), partial(_with_pandas, read, path)
                yield contest(f"`read_corpus`, {rows:,} rows of `.{suffix}`", "pandas", *sides, 2)
