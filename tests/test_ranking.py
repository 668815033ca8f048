"""The fast model."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from benchmarks import datasets
from pubmed_triage.core.articles import Article
from pubmed_triage.core.ranking import term_cache
from pubmed_triage.core.ranking.calibration import calibrate, recall_first_threshold
from pubmed_triage.core.ranking.evidence import contributions
from pubmed_triage.core.ranking.fast_model import Corpus, svm_dual
from pubmed_triage.core.ranking.terms import count_terms
from tests.assistant import IRRELEVANT, KINDS, PAPERS, RELEVANT, over_stdio
from tests.shared_data import needs_shared_data

ARTICLES = [replace(article, mesh=("Humans", KINDS[article.id])) for article in PAPERS.values()]
LABELS = np.array([article.id in RELEVANT for article in ARTICLES])


@pytest.fixture(scope="module")
def fitted():
    corpus = Corpus(count_terms(ARTICLES))
    return corpus, corpus.fit(corpus.vectors[:200], LABELS[:200])


def test_the_solver_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features, labels, costs = rng.normal(size=(80, 30)) / 4, rng.random(80) < 0.2, rng.uniform(0.05, 3, 80)
    ours = features.T @ svm_dual(lambda coefficients: features @ (features.T @ coefficients), labels, costs)
    theirs = LinearSVC(fit_intercept=False, tol=1e-8).fit(features, labels, sample_weight=costs).coef_[0]
    assert ours == pytest.approx(theirs, abs=0.02)


def test_evidence_adds_up_to_the_score(fitted):
    corpus, ranker = fitted
    sums = np.array([sum(terms.values()) for terms in contributions(corpus, ranker, ARTICLES[300:])])
    assert sums + ranker.offset == pytest.approx(ranker(corpus.vectors[300:]), abs=1e-3)


@pytest.mark.parametrize("templates", [1, 2, 3])
def test_a_pool_of_repeated_texts_gives_sane_scores(templates):
    texts = [" ".join(f"word{kind}x{number}" for number in range(70)) for kind in range(templates)]
    corpus = Corpus(count_terms([Article(str(row), abstract=texts[row % templates]) for row in range(90)]))
    ranker = corpus.fit(corpus.vectors[:30], np.arange(30) % 6 == 0)
    assert np.abs(ranker(corpus.vectorise([Article("new", abstract=texts[0][:200])]))).max() < 5


def test_articles_without_mesh_or_references_do_not_sink(fitted):
    corpus, ranker = fitted
    bare = ranker(
        corpus.vectorise([replace(one, id=f"new{one.id}", mesh=(), references=None) for one in ARTICLES[200:]])
    )
    whole = ranker(corpus.vectors[200:])
    assert abs(bare.mean() - whole.mean()) < 0.15
    assert np.median(bare[LABELS[200:]]) > np.quantile(whole[~LABELS[200:]], 0.95)


@pytest.mark.parametrize("count", [2, 5, 12, 30, 200])
def test_the_threshold_aims_at_95_percent_recall_however_few_the_examples(count):
    rng = np.random.default_rng(0)
    recall = np.mean([rng.normal() >= recall_first_threshold(rng.normal(size=count)) for _ in range(4000)])
    assert 0.93 < recall < 0.99


def test_scores_are_calibrated():
    rng = np.random.default_rng(0)
    raw = rng.normal(size=5000)
    truth = 1 / (1 + np.exp(4 - 2.5 * raw))
    assert calibrate(raw, rng.random(5000) < truth).probabilities(raw) == pytest.approx(truth, abs=0.05)


def test_articles_are_counted_once_and_a_restart_gives_the_same_scores(chat, settings, monkeypatch):
    chat.teach()
    chat("retrain")
    counted = []
    monkeypatch.setattr(term_cache, "count_terms", lambda some: counted.extend(some) or count_terms(some))
    reply = chat("score_pmids", pmids=IRRELEVANT[60:65], add_to_pool=True)
    assert len(counted) == 5
    next(settings.home.glob("cache/*/*.npz")).write_bytes(b"PK\3\4 damaged")
    with over_stdio(settings) as restarted:
        assert restarted("score_pmids", pmids=IRRELEVANT[60:65])["scores"] == reply["scores"]


@needs_shared_data
@pytest.mark.parametrize("name", datasets.screening_sets())
def test_held_out_auc_is_no_worse_than_plain_scikit_learn(name):
    data = datasets.load(name)
    corpus, labels, gaps = Corpus(count_terms(data.articles)), data.labels, []
    plain = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(
        f"{one.title} {one.abstract}" for one in data.articles
    )
    for train, held in StratifiedKFold(3, shuffle=True, random_state=0).split(labels, labels):
        rival = LogisticRegression(C=10, class_weight="balanced", solver="liblinear").fit(plain[train], labels[train])
        ours = corpus.fit(corpus.vectors[train], labels[train])(corpus.vectors[held])
        gaps.append(
            roc_auc_score(labels[held], ours) - roc_auc_score(labels[held], rival.decision_function(plain[held]))
        )
    assert np.mean(gaps) >= -0.01
