"""One suite for every classifier, then what is particular to each."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import average_precision_score, roc_auc_score

from pubmed_triage.core.errors import Collapsed, TriageError
from pubmed_triage.core.models import contest
from pubmed_triage.core.models.bert import BertClassifier
from pubmed_triage.core.models.classical import ClassicalClassifier, clean
from pubmed_triage.core.models.encoder import TextNetwork, load_checkpoint
from pubmed_triage.core.models.fine_tuning import fine_tune
from pubmed_triage.core.models.gcn import GcnClassifier
from pubmed_triage.core.models.interface import HasWeights
from pubmed_triage.core.models.metrics import paired_gain
from pubmed_triage.core.models.recipes import BIOMEDBERT, ClassicalSettings, GcnSettings, bert_settings
from pubmed_triage.core.ranking.fast_model import TfidfClassifier
from tests.assistant import PAPERS, RELEVANT
from tests.checkpoints import tiny_checkpoint

ARTICLES = list(PAPERS.values())
LABELS = np.array([article.id in RELEVANT for article in ARTICLES])
COUNTER = CountVectorizer(min_df=5).fit([article.abstract for article in ARTICLES])


def word_counts(articles):
    return COUNTER.transform([article.abstract for article in articles]).toarray()


def quick(checkpoint, **changes):
    return bert_settings(checkpoint, **{"learning_rate": 3e-3, "epochs": 4} | changes)


@pytest.fixture(params=["tfidf", "logistic", "forest", "bert", "roberta", "gcn"])
def build(request, tmp_path):
    if request.param in ("bert", "roberta"):
        settings = quick(tiny_checkpoint(tmp_path / "tiny", request.param))
        return lambda: BertClassifier(settings, offline=True)
    return {
        "tfidf": TfidfClassifier,
        "logistic": lambda: ClassicalClassifier(ClassicalSettings("logistic", cleaning="lemmatise")),
        "forest": lambda: ClassicalClassifier(ClassicalSettings("forest", "counts", 2, "none")),
        "gcn": lambda: GcnClassifier(GcnSettings(), word_counts, ARTICLES[:300]),
    }[request.param]


def test_a_classifier_learns_repeats_itself_and_survives_saving(build, tmp_path):
    model = build().fit(ARTICLES[:250], LABELS[:250])
    scores = model.predict_proba(ARTICLES[250:])
    assert ((scores >= 0) & (scores <= 1)).all() and roc_auc_score(LABELS[250:], scores) > 0.85
    refitted = build().fit(ARTICLES[100:200], LABELS[100:200]).fit(ARTICLES[:250], LABELS[:250])
    assert refitted.predict_proba(ARTICLES[250:]) == pytest.approx(scores, abs=1e-5)
    odd = [
        replace(ARTICLES[0], id="1", title="", abstract="", references=None),
        replace(ARTICLES[0], id="2", abstract="tau " * 5000),
    ]
    assert np.isfinite(model.predict_proba(odd)).all()
    if isinstance(model, HasWeights):
        (folder := tmp_path / "saved").mkdir()
        model.save(folder)
        assert {path.suffix for path in folder.iterdir()} <= {".safetensors", ".json"}
        assert build().load(folder).predict_proba(ARTICLES[250:]) == pytest.approx(scores, abs=1e-5)


def test_cleaning_and_lemmatising():
    assert clean("Antibodies inhibited 12 fibrils (www.example.org)", True) == "antibody inhibit fibril"


def test_presets_and_enough_steps():
    default, small = bert_settings(), bert_settings("MiniLM", max_length=64)
    assert (default.checkpoint, default.learning_rate, default.unfreeze_last_k, default.max_length) == (
        BIOMEDBERT,
        3e-5,
        12,
        370,
    )
    assert (small.learning_rate, small.max_length) == (1e-4, 64)
    assert (small.epochs_for(2000), small.epochs_for(64)) == (4, 25)


def test_only_the_last_layers_move(tiny_bert):
    before = load_checkpoint(tiny_bert, offline=True)[0].state_dict()
    after = BertClassifier(quick(tiny_bert, unfreeze_last_k=1), offline=True).fit(ARTICLES, LABELS).network.encoder
    moved = [name for name, value in after.state_dict().items() if not torch.equal(value.cpu(), before[name])]
    assert moved and all(name.startswith("encoder.layer.1.") for name in moved)


def test_early_stopping_keeps_the_best_epoch(tiny_bert):
    # With its labels inverted, validation gets worse as the model learns.
    model = BertClassifier(quick(tiny_bert, epochs=30), offline=True)
    network = TextNetwork(*load_checkpoint(tiny_bert, offline=True), 64)
    tokens = network.tokenise([article.abstract for article in ARTICLES])
    history = fine_tune(network, tokens, LABELS, model.settings, (tokens, ~LABELS))
    assert len(history) < 30
    best = max(epoch.validation_average_precision for epoch in history)
    assert average_precision_score(~LABELS, network.infer(tokens)) == pytest.approx(best)


def test_running_out_of_memory_splits_the_batch_and_gives_the_same_weights(tiny_bert):
    def trained(room):
        torch.manual_seed(0)
        network = TextNetwork(*load_checkpoint(tiny_bert, offline=True), 64)
        for module in network.modules():
            module.p = 0.0

        def guard(_, inputs):
            if inputs[0].numel() > room:
                raise torch.OutOfMemoryError("CUDA out of memory")

        network.register_forward_pre_hook(guard)
        tokens = network.tokenise([article.abstract for article in ARTICLES[:64]])
        fine_tune(network, tokens, LABELS[:64], quick(tiny_bert, epochs=1))
        return network.infer(tokens)

    assert trained(200) == pytest.approx(trained(10**6), abs=1e-3)
    with pytest.raises(TriageError, match="does not fit"):
        trained(10)


def test_a_collapsed_run_is_refused(tiny_bert):
    alike = [replace(ARTICLES[0], id=str(number)) for number in range(60)]
    with pytest.raises(Collapsed):
        BertClassifier(quick(tiny_bert), offline=True).fit(alike, LABELS[:60])


def test_a_checkpoint_is_never_completed_silently(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "no tokenizer", ignore=shutil.ignore_patterns("tokenizer*"))
    remote = shutil.copytree(tiny_bert, tmp_path / "remote code")
    (remote / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (remote / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for checkpoint in (folder, remote, "nobody/no-such-model"):
        with pytest.raises(TriageError, match="The checkpoint"):
            load_checkpoint(str(checkpoint), offline=True)
    assert not (tmp_path / "ran").exists()


def test_the_fine_tuner_imports_on_a_bare_machine():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['duckdb', 'mcp', 'Bio']))"
    subprocess.run([sys.executable, "-c", f"{blocked}; import pubmed_triage.core.models.bert"], check=True)


def test_the_gcn_learns_from_edges_alone_and_leaks_no_held_out_label():
    rng = np.random.default_rng(0)
    noise = {article.id: rng.normal(size=120) for article in ARTICLES}

    def auc(labels, use_edges):
        model = GcnClassifier(
            GcnSettings(use_edges=use_edges), lambda some: np.array([noise[one.id] for one in some]), ARTICLES
        )
        return roc_auc_score(labels[1::2], model.fit(ARTICLES[::2], labels[::2]).predict_proba(ARTICLES[1::2]))

    assert auc(LABELS, True) > 0.75 > 0.65 > auc(LABELS, False)
    assert auc(rng.permutation(LABELS), True) < 0.65


def test_an_article_keeps_its_side_of_the_split():
    names = list(PAPERS)
    first = contest.assign_test_side(names[:200], LABELS[:200], {})
    second = contest.assign_test_side(names, LABELS, dict(zip(names, first, strict=False)))
    assert (second[:200] == first).all()
    assert (second[LABELS].sum(), second[~LABELS].sum()) == (5, 55)


def test_selection_never_sees_the_test_labels():
    is_test = contest.assign_test_side(list(PAPERS), LABELS, {})

    def results(labels):
        grid = list(contest.classical_grid("logistic", seed=0))[::4]
        entrants = [
            contest.Entrant("logistic", name, {}, lambda one=one: ClassicalClassifier(one)) for name, one in grid
        ]
        return contest.run_contest(
            [*entrants, contest.Entrant("tfidf", "fast", {}, TfidfClassifier)], ARTICLES, labels, is_test
        )

    true, flipped = results(LABELS), results(LABELS ^ is_test)
    assert [(one.name, one.validation) for one in true] == [(one.name, one.validation) for one in flipped]
    assert [len(one.test) for one in true] == [5, 5, 5, 0, 0]
    assert true[0].test[0]["average_precision"] > 0.7 and true[0].test != flipped[0].test


def test_a_gain_is_judged_against_its_paired_error():
    labels, perfect, poor = np.array([True, False]), np.array([1.0, 0.0]), np.array([0.0, 1.0])
    assert paired_gain([(labels, perfect, poor), (labels, perfect, perfect)]) == pytest.approx((0.25, 0.25))
