"""An invented literature for the demo. No paper, journal, drug or finding in it is real."""

import random

from pubmed_triage.core.articles import Article

CRITERIA = "Experiments that measure how an antibody or nanobody changes the aggregation of an amyloid protein."
# Far above any real PMID, so that no link leads to someone's paper.
FIRST_PMID = 990_000_001

_PROTEINS = ["amyloid beta", "alpha-synuclein", "transthyretin", "islet amyloid polypeptide", "tau", "prion protein"]
_BINDERS = ["monoclonal antibody", "nanobody", "single-chain antibody fragment", "conformation-specific antibody"]
_ASSAYS = ["thioflavin T fluorescence", "atomic force microscopy", "electron microscopy", "light scattering"]
_PEOPLE = ["older adults", "memory clinic patients", "patients with cardiomyopathy", "carriers of a familial variant"]
_OPENINGS = [
    "Deposits of {protein} are a hallmark of amyloid disease.",
    "The aggregation of {protein} into fibrils damages tissue.",
    "Antibodies against {protein} are widely studied.",
    "Little is known about the early stages of {protein} amyloidosis.",
]
# Each kind of paper has titles, then choices for its aim, method, result and conclusion.
_KINDS = {
    "relevant": [
        [
            "A {binder} inhibits {protein} fibril formation",
            "Kinetics of {protein} aggregation with a {binder}",
            "Capping {protein} seeds",
        ],
        [
            "We tested whether a {binder} alters fibril formation.",
            "We aimed to find which step of aggregation a {binder} blocks.",
        ],
        [
            "Aggregation was followed by {assay}.",
            "Seeded reactions were incubated for {n} hours and examined by {assay}.",
        ],
        ["The {binder} lengthened the lag phase by {n}%.", "Fibril mass fell by {n}% at a substoichiometric dose."],
        ["Binding to oligomers suppresses nucleation.", "The {binder} is a candidate inhibitor of fibril growth."],
    ],
    "no antibody": [
        [
            "A plant polyphenol inhibits {protein} fibril formation",
            "Metal ions and the kinetics of {protein} aggregation",
        ],
        [
            "We tested whether a small molecule alters fibril formation.",
            "We aimed to describe how salt and pH drive aggregation.",
        ],
        ["Aggregation was followed by {assay}.", "Fibrils were examined by {assay} and detected with a {binder}."],
        ["The compound lengthened the lag phase by {n}%.", "Fibril mass rose by {n}% in acidic buffer."],
        ["Solvent conditions govern nucleation.", "The compound is a candidate inhibitor of fibril growth."],
    ],
    "diagnostic use": [
        ["A {binder} detects {protein} in plasma", "Imaging {protein} deposits with a labelled {binder}"],
        ["We evaluated an immunoassay built on a {binder}.", "We aimed to stain deposits in biopsies with a {binder}."],
        ["Samples from {n} {people} were analysed.", "Tissue sections were scored blind and checked by {assay}."],
        ["Sensitivity was {n}% against the reference test.", "The signal rose with disease stage."],
        ["The assay may support early diagnosis.", "The tracer merits validation as a biomarker."],
    ],
    "clinical outcome": [
        [
            "Safety of a {binder} against {protein} in {people}",
            "Five-year outcomes of {protein} amyloidosis in {people}",
        ],
        ["We assessed the safety of monthly infusions.", "We aimed to identify predictors of decline."],
        ["We randomised {n} {people} to treatment or placebo.", "A cohort of {n} {people} was followed in a registry."],
        ["Adverse events occurred in {n}% of participants.", "Cognitive scores did not differ between groups."],
        ["Larger trials are needed.", "Age remained the strongest predictor of survival."],
    ],
}


def invented_literature(size: int = 400, seed: int = 0) -> list[tuple[Article, str]]:
    """Each article with its kind: `relevant` (8%), or the reason to exclude it. Papers mostly cite their own kind."""
    rng = random.Random(seed)
    kinds = ["relevant" if number % 25 < 2 else rng.choice(list(_KINDS)[1:]) for number in range(size)]
    rng.shuffle(kinds)
    earlier: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    papers = []
    for number, kind in enumerate(kinds):
        words = {"protein": _PROTEINS, "binder": _BINDERS, "assay": _ASSAYS, "people": _PEOPLE, "n": range(20, 95)}
        chosen = {name: rng.choice(options) for name, options in words.items()}
        # One part in five is borrowed from another kind, since real papers do not sort cleanly either.
        title, *body = (
            rng.choice(_KINDS[rng.choice(kinds) if rng.random() < 0.2 else kind][part]) for part in range(5)
        )
        cited = (earlier[kind if rng.random() < 0.85 else rng.choice(kinds)] for _ in range(3))
        pmid = str(FIRST_PMID + number)
        article = Article(
            id=pmid,
            pmid=pmid,
            title=f"{title.format(**chosen)} (invented example {number + 1})",
            journal=rng.choice(
                ["Invented Journal of Protein Folding", "Invented Clinical Letters", "Invented Reports"]
            ),
            year=2005 + 20 * number // size,
            abstract=" ".join([rng.choice(_OPENINGS), *body]).format(**chosen),
            publication_types=("Journal Article",),
            language="eng",
            references=tuple(sorted({rng.choice(options) for options in cited if options})) or None,
        )
        earlier[kind].append(pmid)
        papers.append((article, kind))
    return papers
