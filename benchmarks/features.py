"""Tokens, n-grams, pooling, vector files and the gensim wrappers."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import Stemmer
from gensim import corpora, matutils, models
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.timing import cold_cache, contest, race, seconds, training_tokens
from embedlab import (
    DocumentVectorizer,
    GensimFastText,
    GensimWord2Vec,
    Tokenizer,
    load_dataset,
    load_vectors,
    topics,
)
from embedlab.embeddings import keyed_vectors
from embedlab.ngrams import NGrams


def pooling():
    documents = training_tokens("imdb")
    words = [
        word
        for word, count in Counter(t for tokens in documents for t in tokens).items()
        if count >= 3
    ]
    vectors = keyed_vectors(words, np.random.default_rng(0).random((len(words), 100), np.float32))
    index, matrix = vectors.key_to_index, vectors.vectors
    peers = {
        "NumPy loop: mean of `vectors[word]`": (
            lambda d: np.mean([vectors[w] for w in d if w in vectors], axis=0),
            5,
        ),
        "NumPy loop, tuned: one gather per document": (
            lambda d: matrix[[index[w] for w in d if w in index]].mean(axis=0),
            None,
        ),
        "gensim `get_mean_vector`": (lambda d: vectors.get_mean_vector(d, pre_normalize=False), 10),
    }
    pooled = DocumentVectorizer(vectors).fit_transform(documents)
    ours = seconds(lambda: DocumentVectorizer(vectors).fit_transform(documents), 3)
    for name, (pool, target) in peers.items():
        assert np.allclose(pooled[:100], list(map(pool, documents[:100])), atol=1e-4)
        theirs = seconds(lambda pool=pool: np.array(list(map(pool, documents))), 2)
        yield race(
            f"Mean of {len(documents):,} IMDB reviews, 100 dimensions", name, ours, theirs, target
        )


def text():
    def plain_tokens(texts):
        # A new stemmer each time: one that had cached these very words would have nothing to do.
        split, stemmer = (
            CountVectorizer(stop_words="english").build_analyzer(),
            Stemmer.Stemmer("english"),
        )
        return [stemmer.stemWords(split(text)) for text in texts]

    contests = {
        "Tokenise, stop and stem": (
            "scikit-learn's analyser and PyStemmer",
            Tokenizer(stop_words="english", stemmer="english").transform,
            plain_tokens,
        ),
        "Word 1-2-grams": (
            "`CountVectorizer`",
            NGrams((1, 2), 2).fit_transform,
            CountVectorizer(ngram_range=(1, 2), min_df=2).fit_transform,
        ),
        "Character 2-5-grams": (
            "`CountVectorizer`",
            NGrams((2, 5), 2, characters=True).fit_transform,
            CountVectorizer(ngram_range=(2, 5), min_df=2, analyzer="char_wb").fit_transform,
        ),
    }
    texts = load_dataset("20ng-raw").train.texts
    for some, repeats in ((texts[:100], 5), (texts, 1)):
        for task, (peer, *sides) in contests.items():
            sides = [partial(side, some) for side in sides]
            yield contest(f"{task}, {len(some):,} posts", peer, *sides, repeats)


def vector_files():
    matrix = np.random.default_rng(0).normal(0, 0.06, (44_000, 300)).astype(np.float32)
    vectors = keyed_vectors([f"word{n}" for n in range(len(matrix))], matrix)
    for kind, binary, targets in (("text", False, (8, 50)), ("binary", True, (None, None))):
        with cold_cache() as folder:
            vectors.save_word2vec_format(path := Path(folder, "file"), binary=binary)
            theirs = seconds(
                lambda path=path, binary=binary: models.KeyedVectors.load_word2vec_format(
                    path, binary=binary
                )
            )
            for when, target in zip(("First", "Later"), targets, strict=True):
                ours = seconds(lambda path=path: load_vectors(path))
                yield race(
                    f"{when} load of 44,000 × 300, {kind}",
                    "`load_word2vec_format`",
                    ours,
                    theirs,
                    target,
                )


def wrappers():
    """Each side fits, and then gives every document the same repeatable features as an array."""
    documents = Tokenizer(stop_words="english").transform(load_dataset("r8").train.texts[:2000])
    counts = topics.Text2Bow().fit_transform(documents)
    words = corpora.Dictionary(documents)
    bags = [words.doc2bow(tokens) for tokens in documents]
    authors = [n % 50 for n in range(300)]
    works = {author: list(range(author, 300, 50)) for author in range(50)}
    few = topics.Text2Bow(keep_n=40).fit_transform(documents[:60])
    few = few[few.sum(axis=1) > 0][:40]
    few_bags = [[(int(w), float(row[w])) for w in row.nonzero()[0]] for row in few.toarray()]
    brief = {"num_topics": 2, "em_min_iter": 1, "em_max_iter": 1, "random_state": 0}

    def dense(model, width):
        return matutils.corpus2dense(model[bags], width, len(bags))

    def reseeded(model, infer, inputs):
        return np.array([model.random_state.seed(0) or infer(each) for each in inputs])

    def text2bow():
        dictionary = corpora.Dictionary(documents)
        return matutils.corpus2csc([dictionary.doc2bow(tokens) for tokens in documents])

    def lda():
        model = models.LdaModel(bags, 20, words, passes=2, eval_every=None, random_state=0)
        return reseeded(model, lambda bag: model.inference([bag])[0], bags)

    def author_topic():
        model = models.AuthorTopicModel(
            bags[:300], 10, words, works, passes=2, eval_every=0, random_state=0
        )
        return reseeded(model, lambda bag: models.LdaModel.inference(model, [bag])[0], bags[:300])

    def lda_seq():
        with np.errstate(all="ignore"):
            model = models.LdaSeqModel(few_bags, [20, 20], dict(enumerate(range(40))), **brief)
        return [model[bag] for bag in few_bags]

    def doc2vec():
        tagged = [models.doc2vec.TaggedDocument(tokens, [n]) for n, tokens in enumerate(documents)]
        model = models.Doc2Vec(tagged, dm=0, min_count=3, epochs=10, workers=1, seed=0)
        return [model.random.seed(0) or model.infer_vector(tokens) for tokens in documents]

    contests = {
        "Text2Bow": (lambda: topics.Text2Bow().fit_transform(documents), text2bow),
        "Tfidf": (
            lambda: topics.Tfidf().fit_transform(counts),
            lambda: matutils.corpus2csc(models.TfidfModel(bags)[bags]),
        ),
        "Phrases": (
            lambda: topics.Phrases().fit_transform(documents),
            lambda: list(models.Phrases(documents)[documents]),
        ),
        "Lsi": (
            lambda: topics.Lsi(50).fit_transform(counts),
            lambda: dense(models.LsiModel(bags, 50, words, random_seed=0), 50),
        ),
        "Lda": (lambda: topics.Lda(20, passes=2).fit_transform(counts), lda),
        "Hdp": (
            lambda: topics.Hdp(30).fit_transform(counts),
            lambda: models.HdpModel(bags, words, T=30, random_state=0).inference(bags),
        ),
        "RandomProjection": (
            lambda: topics.RandomProjection(20).fit_transform(counts),
            lambda: dense(models.RpModel(bags, words, 20), 20),
        ),
        "AuthorTopic": (
            lambda: topics.AuthorTopic(10, passes=2).fit_transform(counts[:300], authors=authors),
            author_topic,
        ),
        "LdaSeq": (
            lambda: topics.LdaSeq(**brief).fit_transform(few, periods=np.arange(40) // 20),
            lda_seq,
        ),
        "Doc2Vec": (lambda: topics.Doc2Vec(epochs=10).fit_transform(documents), doc2vec),
        "GensimWord2Vec": (
            lambda: GensimWord2Vec().fit(documents),
            lambda: models.Word2Vec(documents, sg=1, min_count=3, workers=1),
        ),
        "GensimFastText": (
            lambda: GensimFastText(epochs=2).fit(documents),
            lambda: models.FastText(documents, sg=1, min_count=3, epochs=2, workers=1),
        ),
    }
    for name, sides in contests.items():
        yield contest(f"`{name}`", "gensim called directly", *sides, 3, 1 / 1.1)
