"""`compare`: climb the ladder on the same folds, recommend a method, and test it once."""

import time
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from embedlab import stats
from embedlab.audit import TOKENIZER, Audit, audit
from embedlab.blend import Blend, cross_fitted_logits, fit_blend
from embedlab.config import InputError
from embedlab.corpus import Corpus
from embedlab.experiments import evaluate_parts, learning_curve
from embedlab.export import Model, save_model
from embedlab.jobs import Outcome, Problem
from embedlab.ladder import (
    ENCODER_PIECES,
    MAJORITY,
    MANY_TEXTS,
    MOST_OWN_VECTORS,
    STACK,
    Rung,
    Workload,
    ladder,
)
from embedlab.members import fit_member
from embedlab.recipe import recipe
from embedlab.runner import read_with, release_workers
from embedlab.vector_files import load_vectors
from embedlab.verdicts import MARGIN

DEFAULT_BUDGET = 300
IMBALANCE = 3  # the largest class over the smallest, above which accuracy misleads
FEW_TEST_TEXTS = 100
METRIC_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "balanced_accuracy": "balanced accuracy",
    "mcc": "MCC",
}
# Metrics that count rare classes for more are best served by leaning toward those classes.
LEAN = {"accuracy": 0.0, "macro_f1": 0.5, "mcc": 0.5, "balanced_accuracy": 1.0}


@dataclass
class Entry:
    """A rung's chosen pipelines, their scores out of fold, and the calibrated sum of those."""

    pipelines: list[Any]
    scores: np.ndarray  # pipelines × documents × classes
    logits: np.ndarray
    cpu_seconds: float


@dataclass
class Comparison:
    """`table` is the leaderboard, `recommendation` says it in words, and `best_` can predict."""

    audit: Audit
    metric: str
    entries: dict[str, Entry] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    coverage: dict[str, dict[str, float]] = field(default_factory=dict)
    recommended: str = field(init=False)
    test_logits: np.ndarray = field(init=False)
    best_: Model = field(init=False)

    def __post_init__(self) -> None:
        self.corpus = self.audit.corpus
        self.classes = self.corpus.classes
        self.validated = np.concatenate([held for _, held in self.audit.folds])
        self.truth = self.corpus.labels[self.validated]
        self.truth_numbers = np.searchsorted(self.classes, self.truth)
        self.test_truth = self.corpus.labels[self.audit.split[1]]
        self.groups = self.audit.groups[self.validated]
        self.test_groups = self.audit.groups[self.audit.split[1]]
        trained_on = self.corpus.labels[self.audit.split[0]]
        counts = np.array([np.sum(trained_on == label) for label in self.classes]) + 0.5
        self.log_prior = np.log(counts / counts.sum())
        # Classes that were never validated get no lean, because nothing would check it.
        checked = np.isin(self.classes, self.truth)
        self.lean = -LEAN[self.metric] * np.where(checked, self.log_prior, self.log_prior.max())
        scores = np.empty((0, len(self.truth), len(self.classes)))
        self.entries[MAJORITY] = Entry(
            [], scores, np.tile(self.log_prior, (len(self.truth), 1)), 0.0
        )

    def _decide(self, name: str, logits: np.ndarray) -> np.ndarray:
        return self.classes[(logits + (name != MAJORITY) * self.lean).argmax(axis=1)]

    def predictions(self, name: str) -> np.ndarray:
        """Out of fold, for the documents at the positions `validated`."""
        return self._decide(name, self.entries[name].logits)

    def score(self, name: str) -> float:
        return stats.score(self.truth, self.predictions(name), self.metric)

    @property
    def leader(self) -> str:
        return max(self.entries, key=self.score)

    def gap_to_leader(self, name: str) -> stats.Difference:
        ours, best = self.predictions(name), self.predictions(self.leader)
        return stats.paired(self.truth, ours, best, self.metric, self.groups)

    def _enter(self, name: str, pipelines: list[Any], scores: np.ndarray, seconds: float) -> None:
        logits = cross_fitted_logits(scores, self.truth_numbers)
        self.entries[name] = Entry(pipelines, scores, logits, seconds)

    def climb(self, rung: Rung) -> None:
        """Validate a rung's candidates, and enter the best."""
        results = evaluate_parts(dict(enumerate(rung.candidates)), self.corpus, [self.audit.folds])
        ran = {number: found for number, (found,) in results.items() if isinstance(found, Outcome)}
        if not ran:
            (problem,) = results[0]
            assert isinstance(problem, Problem)
            self.left_out[rung.name] = problem.reason
            return

        def calibrated_score(number: int) -> float:
            scores = np.array([ran[number].scores])
            return stats.score(
                self.truth,
                self._decide("", fit_blend(scores, self.truth_numbers).logits(scores)),
                self.metric,
            )

        best = max(ran, key=calibrated_score)
        if "token_coverage" in ran[best].details:
            self.coverage[rung.name] = ran[best].details
        seconds = ran[best].cost.fit_cpu + ran[best].cost.predict_cpu
        self._enter(rung.name, [rung.candidates[best]], np.array([ran[best].scores]), seconds)

    def stack(self) -> None:
        members = [entry for entry in self.entries.values() if entry.pipelines]
        if len(members) > 1:
            scores = np.concatenate([entry.scores for entry in members])
            used = fit_blend(scores, self.truth_numbers).weights > 0
            seconds = sum(
                entry.cpu_seconds for entry, kept in zip(members, used, strict=True) if kept
            )
            self._enter(STACK, [entry.pipelines[0] for entry in members], scores, seconds)

    def conclude(self) -> None:
        """Choose on validation data alone, test the choice once, and refit it on every row."""
        names, leader = list(self.entries), self.leader
        cheaper = names[: names.index(leader)]
        close = (name for name in cheaper if self.gap_to_leader(name).low > -MARGIN)
        self.recommended = next(close, leader)
        entry = self.entries[self.recommended]
        blend = Blend(np.zeros(0), self.log_prior)
        if entry.pipelines:
            blend = fit_blend(entry.scores, self.truth_numbers)
        self.pipelines = [
            pipeline
            for pipeline, weight in zip(entry.pipelines, blend.weights, strict=True)
            if weight > 0
        ]
        self.blend = Blend(blend.weights[blend.weights > 0], blend.bias)
        scores = np.empty((len(self.pipelines), len(self.test_truth), len(self.classes)))
        for number, (found,) in evaluate_parts(
            dict(enumerate(self.pipelines)), self.corpus, [[self.audit.split]]
        ).items():
            if isinstance(found, Problem):
                raise found.as_error()
            scores[number] = found.scores
        self.test_logits = self.blend.logits(scores)
        if len(self.corpus) >= MANY_TEXTS:
            release_workers()  # the refit happens in this process, and is the largest of all
        members = [
            fit_member(p, read_with(p[0], self.corpus), self.corpus.labels) for p in self.pipelines
        ]
        lean = (self.recommended != MAJORITY) * self.lean
        self.best_ = Model(
            self.classes,
            members,
            self.blend,
            lean,
            self.recommended,
            self.corpus.source.get("text_columns", []),
        )

    @property
    def test_predictions(self) -> np.ndarray:
        return self._decide(self.recommended, self.test_logits)

    @property
    def beats_majority(self) -> bool:
        """Both out of fold and on the test part. Guessing at random lifts macro F1 above the
        majority class's, so that metric is replaced here by one that it does not lift."""
        metric = "balanced_accuracy" if self.metric == "macro_f1" else self.metric
        majority = self.classes[self.log_prior.argmax()]
        return all(
            stats.paired(truth, guess, np.full(len(truth), majority), metric, groups).low > 0
            for truth, guess, groups in (
                (self.truth, self.predictions(self.recommended), self.groups),
                (self.test_truth, self.test_predictions, self.test_groups),
            )
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row per rung. Only the recommended one was scored on the test part."""
        rows = []
        for name, entry in self.entries.items():
            low, high = stats.interval(self.truth, self.predictions(name), self.metric, self.groups)
            row = {"method": name, "status": "ok", "recommended": name == self.recommended}
            row |= {
                "validation_score": self.score(name),
                "validation_score_low": low,
                "validation_score_high": high,
            }
            row["cpu_seconds"] = entry.cpu_seconds
            if name == self.recommended:
                row |= {
                    m: stats.score(self.test_truth, self.test_predictions, m)
                    for m in ("accuracy", "macro_f1")
                }
            rows.append(row)
        rows += [
            {"method": name, "status": "not run", "reason": why, "recommended": False}
            for name, why in self.left_out.items()
        ]
        return pd.DataFrame(rows)

    @property
    def recommendation(self) -> str:
        name, metric, size = self.recommended, METRIC_NAMES[self.metric], len(self.test_truth)
        score = stats.score(self.test_truth, self.test_predictions, self.metric)
        low, high = stats.interval(
            self.test_truth, self.test_predictions, self.metric, self.test_groups
        )
        tested = (
            f"On {size:,} held-out texts its {metric} is {score:.1%} (95% interval "
            f"{low:.1%} to {high:.1%})"
        )
        if not self.beats_majority:
            words = (
                "Nothing beats the majority class, as far as these texts can show, so do not rely "
                f"on any model yet. The rule's choice is {name}. {tested}. Check the labels, or "
                "add more texts."
            )
        else:
            why = "It validated best, and no cheaper method was shown to come within 1 point of it"
            if name != self.leader:
                why = (
                    "It is the cheapest method shown to come within 1 point of the best, "
                    f"{self.leader}"
                )
            words = (
                f"Use {name}. {why}. {tested}, which beats always answering with the "
                "majority class."
            )
        if len(set(self.test_groups)) < FEW_TEST_TEXTS:
            words += (
                " With so little data this means little: the true score could lie anywhere in a "
                "span of "
                f"{100 * (high - low):.0f} points, and another sample could well pick "
                "another method."
            )
        return words

    def learning_curve(self) -> pd.DataFrame:
        """The recommended method on less data. A stack is represented by its best member."""
        singles = [
            name
            for name, entry in self.entries.items()
            if len(entry.pipelines) == 1 and name != STACK
        ]
        name = self.recommended if self.recommended in singles else max(singles, key=self.score)
        split = self.audit.folds[0]
        sizes = [
            size
            for n in (16, 8, 4, 2, 1)
            if (size := len(split[0]) // n) >= 4 * len(self.classes) or n == 1
        ]
        method = {name: self.entries[name].pipelines[0]}
        repeats = 3 if len(split[0]) < 2000 else 1
        return learning_curve(
            method, self.corpus, sizes, repeats=repeats, metric=self.metric, split=split
        )

    @property
    def code(self) -> str:
        """Python that rebuilds the recommended pipeline."""
        return recipe(self.pipelines, self.blend)

    def save(self, path: str | PathLike[str]) -> None:
        save_model(self.best_, path)

    def __repr__(self) -> str:
        return self.recommendation


def check_options(
    metric: str | None, budget: float | None, vectors: str | PathLike[str] | None
) -> None:
    if metric is not None and metric not in METRIC_NAMES:
        raise InputError(f"There is no metric {metric!r}. Choose from {', '.join(METRIC_NAMES)}.")
    if budget is not None and not budget > 0:
        raise InputError(f"The budget is a number of seconds above 0, not {budget}.")
    if vectors:
        load_vectors(vectors, MOST_OWN_VECTORS)


def compare(
    corpus: Corpus,
    *,
    metric: str | None = None,
    budget: float | None = None,
    vectors: str | PathLike[str] | None = None,
) -> Comparison:
    """Find the cheapest method that is shown to come within 1 point of the best.

    `metric` defaults to accuracy, or to macro F1 for unbalanced classes. `budget` is the seconds
    for trying methods: one that is unlikely to finish in what is left is skipped, except naive
    Bayes. `vectors` is a file of the user's own word vectors.
    """
    deadline = time.perf_counter() + (budget or DEFAULT_BUDGET)
    check_options(metric, budget, vectors)
    checked = audit(corpus)
    sizes = checked.balance.drop(checked.tiny_classes)
    result = Comparison(
        checked, metric or ("macro_f1" if sizes.max() > IMBALANCE * sizes.min() else "accuracy")
    )
    lengths = np.array(list(map(len, read_with(TOKENIZER, checked.corpus))))
    encoder_tokens = int(np.minimum(lengths, ENCODER_PIECES).sum())
    work = Workload(
        len(corpus), int(lengths.sum()), encoder_tokens, len(result.classes), len(checked.folds)
    )
    english = checked.latin_script
    # The guesses are for two cores, and are stretched if this machine turns out slower.
    guessed = spent = 10.0
    pace = 2 / min(joblib.cpu_count(), work.folds)
    for rung in tqdm(ladder(work, english, vectors), "methods", leave=False, delay=2):
        started, expected = time.perf_counter(), rung.seconds * pace * max(1, spent / guessed)
        if rung.english_only and not english:
            result.left_out[rung.name] = (
                "it knows only English, and these texts are in another script"
            )
        elif len(result.entries) > 1 and started + expected > deadline:
            result.left_out[rung.name] = (
                f"it would take about {max(expected, 1):,.0f} s, more than the budget had left"
            )
        else:
            result.climb(rung)
            guessed, spent = guessed + rung.seconds * pace, spent + time.perf_counter() - started
    if len(result.entries) == 1:
        raise InputError(
            f"No method could be trained on these texts: {next(iter(result.left_out.values()))}"
        )
    result.stack()
    result.conclude()
    return result
