import pickle

import numpy as np
import pytest

from embedlab import NeuralClassifier, architectures
from embedlab.embeddings import keyed_vectors
from embedlab.neural import embedding_layer

WORDS = ["good", "fine", "bad", "poor", "then", "unseen"]
VECTORS = keyed_vectors(
    WORDS, np.float32([[1, 0, 0], [0.9, 0, 0.1], [0, 1, 0], [0, 0.9, 0.1], [0, 0, 1], [1, 0, 0]])
)
TEXTS = [
    "good then fine",
    "fine",
    "then good good then",
    "bad then poor",
    "poor",
    "then bad bad then",
] * 8
LABELS = (["pos"] * 3 + ["neg"] * 3) * 8
DESIGNS = ["mlp", "kim_cnn", "stacked_cnn", "single_cnn", "double_cnn", "c_lstm", "attention_rnn"]


def fitted(design="single_cnn", texts=TEXTS, labels=LABELS, **settings):
    settings = {
        "epochs": 6,
        "batch_size": 4,
        "learning_rate": 0.01,
        "max_length": 30,
        "validation_fraction": 0,
    } | settings
    return NeuralClassifier(getattr(architectures, design), VECTORS, **settings).fit(texts, labels)


def test_the_layers_rows_are_the_words_vectors():
    layer, index = embedding_layer(VECTORS)
    assert np.array_equal(layer(np.array([0, index["bad"]])), [[0, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("design", DESIGNS)
def test_each_design_learns_and_ignores_batch_and_padding(design):
    model = fitted(design)
    texts = ["good", "poor then", "", "zzz", "fine " * 100]
    assert list(model.predict(texts[:2])) == ["pos", "neg"]
    chances = model.predict_proba(texts)
    assert np.allclose(chances.sum(axis=1), 1)
    assert np.allclose(chances, [model.predict_proba([text])[0] for text in texts], atol=1e-5)
    if design != "stacked_cnn":  # its pooling windows move with the padded length
        model.lengths_ = model.lengths_[-1:]
        assert np.allclose(model.predict_proba(texts), chances, atol=1e-5)


def test_a_cnn_reads_word_order():
    texts, labels = ["good then bad", "bad then good"] * 24, ["neg", "pos"] * 24
    assert fitted("kim_cnn", texts, labels).score(texts, labels) == 1


def test_words_unseen_in_training_use_their_vectors_and_the_start_of_a_text_is_read():
    model = fitted()
    assert np.allclose(*model.predict_proba(["unseen", "good"]))
    assert np.allclose(*model.predict_proba(["good " * 30 + "bad " * 99, "good " * 30]))


@pytest.mark.parametrize(
    ("embedding", "moves"), [("frozen", False), ("trainable", True), ("both", True)]
)
def test_only_a_trainable_layer_moves(embedding, moves):
    model = fitted(embedding=embedding, epochs=2)
    assert (
        np.allclose(model.table_[model.vocabulary_["good"]], VECTORS["good"] * model.scale_)
        != moves
    )


def test_it_repeats_pickles_and_keeps_its_curves():
    first, again = (fitted(validation_fraction=0.25, epochs=3, patience=9) for _ in range(2))
    assert {name: len(curve) for name, curve in first.history_.items()} == dict.fromkeys(
        ["accuracy", "loss", "val_accuracy", "val_loss"], 3
    )
    assert np.array_equal(
        pickle.loads(pickle.dumps(first)).predict_proba(TEXTS), again.predict_proba(TEXTS)
    )


def test_attention_is_spread_over_the_words_that_were_read():
    model = fitted("attention_rnn", epochs=1)
    before = model.attention("good zzz then bad")
    assert pickle.loads(pickle.dumps(model)).attention("good zzz then bad") == before
    after = model.set_params(random_state=1).fit(TEXTS, LABELS).attention("good zzz then bad")
    assert after != before
    words, weights = zip(*after, strict=True)
    assert words == ("good", "then", "bad") and sum(weights) == pytest.approx(1)


def test_a_corpus_of_a_few_batches_is_learned_with_the_default_schedule(news):
    model = NeuralClassifier(embedding="trainable", vector_size=50, max_length=40)
    model.fit(news.train.texts, news.train.labels)
    largest_class = max(np.mean(news.test.labels == label) for label in news.classes)
    assert model.score(news.test.texts, news.test.labels) > largest_class + 0.15
