"""Which words drove a prediction, for any classifier of texts with `predict_proba`."""

from typing import Any

import numpy as np

from embedlab.config import InputError
from embedlab.text import word_spans

MOST_WORDS = 3000  # each distinct word costs a pass over the whole text


def word_effects(classifier: Any, text: str) -> list[tuple[str, float]]:
    """Each word in order, and how far the predicted class's log odds fall without that word.

    A word that occurs twice is removed from both places.
    """
    spans = word_spans(text)
    if len(spans) > MOST_WORDS:
        raise InputError(f"A text to explain may have {MOST_WORDS:,} words, not {len(spans):,}.")
    places: dict[str, list[tuple[int, int]]] = {}
    for start, end in spans:
        places.setdefault(text[start:end].lower(), []).append((start, end))

    def without(cuts: list[tuple[int, int]]) -> str:
        edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
        return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    chances = classifier.predict_proba([text, *map(without, places.values())]) + 1e-300
    predicted = classifier.classes_ == classifier.predict([text])[0]
    log_odds = np.log(chances[:, predicted].sum(axis=1)) - np.log(
        chances[:, ~predicted].sum(axis=1)
    )
    effects = dict(zip(places, (log_odds[0] - log_odds[1:]).tolist(), strict=True))
    return [(text[start:end], effects[text[start:end].lower()]) for start, end in spans]
