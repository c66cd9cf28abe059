"""Each figure as far as a PNG, beside the shortest plain code that shows the same data."""

import io
from collections import Counter
from functools import partial
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import ConfusionMatrixDisplay
from wordcloud import WordCloud

from benchmarks.timing import cold_cache, contest, race, seconds, training_tokens
from embedlab import Pretrained, maps, plots
from embedlab.pretrained import default_name

TITLE = "A title that states the finding"


def _rendered(draw):
    """As a notebook renders a figure, with matplotlib's own layout and at our size."""
    with plt.rc_context({"figure.constrained_layout.use": False}):
        draw()
        plt.suptitle(TITLE)
        plt.savefig(io.BytesIO(), dpi=110, bbox_inches="tight")
    plt.close("all")


def _drawings(size):
    """For `size` classes, methods or points: our function, and the plain code."""
    rng = np.random.default_rng(0)
    truth = rng.choice([f"class {n}" for n in range(size)], 500 * size)
    guess = np.where(rng.random(len(truth)) < 0.8, truth, rng.permutation(truth))
    scores = rng.uniform(0.6, 0.9, size)
    table = pd.DataFrame({
        "method": [f"method {n}" for n in range(size)], "status": "ok", "accuracy": scores,
        "validation_score": scores, "accuracy_low": scores - 0.01, "accuracy_high": scores + 0.01,
        "cpu_seconds": 10 ** rng.uniform(-1, 2, size),
    })  # fmt: skip
    curve = pd.DataFrame(rng.random((size, 3)), 50 * 2 ** np.linspace(0, 8, size))
    names = ["accuracy", "val_accuracy", "loss", "val_loss"]
    history = pd.DataFrame(rng.random((size, 4)), columns=names)
    words = Counter(token for tokens in training_tokens("20ng")[:500] for token in tokens)
    words = dict(words.most_common(10 * size))

    def confusion():
        axes = plt.figure(figsize=(plots.WIDTH, 2.6 + 0.24 * size)).gca()
        ConfusionMatrixDisplay.from_predictions(truth, guess, ax=axes, xticks_rotation=45)

    def intervals():
        plt.figure(figsize=(plots.WIDTH, 1.2 + 0.27 * size))
        plt.errorbar(table.accuracy, table.method, xerr=0.01, fmt="o")

    def costs():
        axes = table.plot.scatter("cpu_seconds", "accuracy", logx=True, grid=True)
        for row in plots.frontier(table).itertuples():
            axes.annotate(row.method, (row.cpu_seconds, row.accuracy))

    return {
        "confusion": ({"": (truth, guess)}, confusion),
        "intervals": (table, intervals),
        "accuracy_against_cost": ({"": table}, costs),
        "learning_curves": ({"": curve}, lambda: curve.plot(logx=True, marker="o", grid=True)),
        "training_curves": (
            {"": history},
            lambda: history.plot(subplots=[names[:2], names[2:]], marker="o", figsize=(8.5, 4.4)),
        ),
        "word_clouds": (
            {"": words},
            lambda: plt.imshow(WordCloud(None, 900, 330).generate_from_frequencies(words)),
        ),
    }


def _maps():
    matrix = np.asarray(Pretrained(default_name()).fit().vectors_.vectors)
    maps.tsne(matrix[:20])  # so that its import is not timed
    for size in (300, 4000):
        some, drawn = matrix[::5][:size], []
        sides = maps.tsne, TSNE(metric="cosine", n_jobs=-1, random_state=0).fit_transform
        times = [seconds(lambda s=side, x=some, d=drawn: d.append(s(x))) for side in sides]
        ours, theirs = (trustworthiness(some, points, metric="cosine") for points in drawn)
        task = f"`maps.tsne`, {size:,} words, trustworthiness {ours:.2f}"
        yield race(task, f"scikit-learn's `TSNE`, {theirs:.2f}", *times)


def races():
    plots.use_style()
    with cold_cache(), mock.patch.object(plots, "display"):
        for size in (4, 20):
            for name, (data, plain) in _drawings(size).items():
                sides = partial(getattr(plots, name), data, TITLE), partial(_rendered, plain)
                yield contest(f"`plots.{name}`, size {size}", "plain matplotlib", *sides, 3)
        yield from _maps()
