import itertools
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pubmed_triage.core.articles import Article
from pubmed_triage.core.sections import sectioner, training
from pubmed_triage.core.sections.corpus import Example, from_articles, without_repeats
from pubmed_triage.core.sections.crf import Crf, viterbi
from pubmed_triage.core.sections.headings import SECTIONS, split_at_headings
from pubmed_triage.core.sections.network import Switches
from pubmed_triage.core.sections.sentences import split_sentences
from tests.assistant import PAPERS, RELEVANT, shell

TRIAL = [
    "Chronic cough is common and its treatment remains poorly understood.",
    "The aim of this study was to assess whether an invented drug reduces cough.",
    "We randomly assigned 120 adults to the drug or placebo for 12 weeks.",
    "Cough frequency fell by 41% with the drug vs. 12% with placebo (p < 0.05).",
    "These findings suggest that the drug may be a useful treatment.",
]
EXAMPLES = [Example(split_sentences(article.abstract), [0, 1, 2, 3, 4]) for article in PAPERS.values()]


def sections(reply):
    return [(one["section"], one["predicted"]) for one in reply["abstracts"][0]["sentences"]]


def test_sentences_survive_abbreviations():
    sentences = ["Doe et al. gave 5 mg i.v. twice vs. placebo (p < 0.05).", "Levels of E. coli dropped.", "p53 rose."]
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.text("Ab .?\n(β)-1\xa0", max_size=80))
def test_sentences_keep_their_exact_text(text):
    sentences = split_sentences(text)
    assert all(sentence in text for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


def test_the_shipped_weights_section_pasted_text(chat):
    reply = chat("section_abstract", text=" ".join(TRIAL))
    assert [one["text"] for one in reply["abstracts"][0]["sentences"]] == TRIAL
    assert sections(reply) == [(section, True) for section in SECTIONS]
    assert sectioner.SHIPPED_WEIGHTS.stat().st_size < 10_000_000


def test_the_authors_headings_win(chat):
    text = f"Aim: {TRIAL[0]} METHODS AND RESULTS: {TRIAL[2]} {TRIAL[3]} Main findings: {TRIAL[4]}"
    assert sections(chat("section_abstract", text=text)) == [
        ("OBJECTIVE", False),
        ("METHODS", True),
        ("RESULTS", True),
        ("RESULTS", False),
    ]
    assert [part.section for part in split_at_headings("Patients fell into two groups: A and B. COPD: a disease.")] == [
        None
    ]
    assert [part.section for part in split_at_headings("WHY: One.\nSO: Two.", {"WHY": "OBJECTIVE", "SO": ""})] == [
        "OBJECTIVE",
        None,
    ]


def test_empty_short_and_long_abstracts(chat, services):
    services.publish(Article("1", "1", title="No abstract"))
    assert sections(chat("section_abstract", pmids=1)) == []
    assert len(sections(chat("section_abstract", text=TRIAL[1]))) == 1
    assert len(sections(chat("section_abstract", text=" ".join(TRIAL * 250)))) == 1250
    assert "100000" in chat.error("section_abstract", text="x" * 100_001)
    assert "either" in chat.error("section_abstract")


def test_sections_reach_cards_and_evidence_and_are_cached(chat, services, monkeypatch):
    services.publish(Article("1", "1", title="Cough", abstract=" ".join(TRIAL)))
    chat.teach()
    chat("score_pmids", pmids=1, add_to_pool=True)
    places = [
        {one["section"] for one in chat("score_pmids", pmids=1, section_evidence=flag)["scores"][0]["evidence"]}
        for flag in (False, True)
    ]
    assert "ABSTRACT" in places[0] - places[1]
    assert chat("next_batch", brief=True)["articles"][0]["abstract"] == f"{TRIAL[1]} {TRIAL[4]}"
    monkeypatch.setattr(sectioner, "divide", None)
    assert chat("fetch_article", pmids=1, sections="results")["articles"][0]["abstract"] == f"RESULTS: {TRIAL[3]}"
    evidence = [one for one in chat("score_pmids", pmids=1)["scores"][0]["evidence"] if one["section"] in SECTIONS]
    assert evidence and all(one["term"] in TRIAL[SECTIONS.index(one["section"])].lower() for one in evidence)


def test_the_crf_agrees_with_brute_force():
    torch.manual_seed(0)
    crf, scores = Crf(3), torch.randn(1, 5, 3)
    torch.nn.init.normal_(crf.transitions)
    totals = {
        path: sum(scores[0, at, label] for at, label in enumerate(path))
        + sum(crf.transitions[pair] for pair in itertools.pairwise(path))
        for path in itertools.product(range(3), repeat=4)
    }
    loss = crf.loss(scores, torch.tensor([[0, 2, 1, 1, 0]]), torch.tensor([[True] * 4 + [False]]))
    assert loss.item() == pytest.approx(
        (torch.stack(list(totals.values())).logsumexp(0) - totals[0, 2, 1, 1]).item(), abs=1e-5
    )
    assert tuple(viterbi(scores[0, :4].numpy(), crf.transitions.detach().numpy())) == max(totals, key=totals.get)


@pytest.mark.parametrize(
    "switches", [Switches(), Switches(False, "order-rules", "frozen"), Switches(True, "none", "random")]
)
def test_each_variant_learns_and_ignores_its_batch(switches):
    untrained = training.new_network(training.train_word_vectors(EXAMPLES, seed=0), switches, seed=0)
    network = training.train_network(untrained, EXAMPLES[:150], EXAMPLES[150:180], epochs=2)
    training.fit_corrector(network, EXAMPLES[180:220])
    assert training.weighted_f1(network, EXAMPLES[300:]) > 0.95
    short, long = network.encode(TRIAL[:2]), network.encode([" ".join(TRIAL)] * 9)
    assert np.allclose(network.scores([short])[0], network.scores([long, short])[1], atol=1e-4)


def test_held_out_abstracts_are_recognised_by_their_text():
    copy, other = from_articles(
        [Article("", abstract=text) for text in (" ".join(TRIAL).upper()[5:], PAPERS[RELEVANT[0]].abstract)], {}
    )
    assert without_repeats([copy, other], [Example(TRIAL, [0, 1, 2, 3, 4])]) == [other]


def test_one_command_trains_from_a_file_and_the_store(chat, settings, saved):
    rng = np.random.default_rng(0)

    def sentences():
        return [f"{section.title()} {' '.join(rng.choice(list('abcdefghijkl'), 12))} here." for section in SECTIONS]

    def lines(count):
        return "".join("###1\n" + "".join(map("{}\t{}\n".format, SECTIONS, sentences())) for _ in range(count))

    chat("fetch_article", pmids=RELEVANT)
    files = [saved("train.txt", lines(60)), "--test", saved("test.txt", lines(9))]
    done = shell(settings, "train-sectioner", *files, "--from-store", "--epochs", 4, "--self-training-epochs", 1)
    assert json.loads(done.stdout)["weighted_f1"]["test.txt"] > 0.9, done.stderr
    assert (settings.home / sectioner.OWN_WEIGHTS).exists()
