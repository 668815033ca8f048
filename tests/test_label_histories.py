"""Random labels, undos, imports and merges, against a model that is too simple to be wrong."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from pubmed_triage.core.review import open_review
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.running import run_tool

# Each paper starts as two records, one with only a PMID and one with only a DOI, until a file links them.
PAPERS, RECORDS = st.integers(1, 2), st.tuples(st.integers(1, 2), st.sampled_from(["pmid", "doi"]))
LABELS = st.sampled_from(["relevant", "irrelevant"])
STEPS = st.one_of(
    st.tuples(st.just("label"), RECORDS, LABELS),
    st.tuples(st.just("import"), RECORDS, LABELS),
    st.tuples(st.just("undo"), RECORDS, st.none()),
    st.tuples(st.just("merge"), st.tuples(PAPERS, st.just("pmid")), st.none()),
)


class Model:
    """Each record has the labels that stand on it, and each label remembers those that it covered."""

    def __init__(self):
        self.standing = {(paper, kind): [] for paper in (1, 2) for kind in ("pmid", "doi")}

    def label_of(self, record):
        labels = {label for _, label, _ in self.standing[record]}
        return "conflict" if len(labels) > 1 else next(iter(labels), None)

    def play(self, turn, action, record, label):
        standing, twin = self.standing[record], (record[0], "doi")
        if (action == "import" and not standing) or (action == "label" and self.label_of(record) != label):
            standing[:] = [(turn, label, list(standing))]
        elif action == "undo" and standing:
            standing += standing.pop()[2]
        elif action == "merge" and self.standing[twin] is not standing:
            standing += self.standing[twin]
            self.standing[twin] = standing
        standing.sort(key=lambda entry: entry[0])


def test_any_history_gives_the_labels_that_a_simple_model_gives(rounds):
    @hypothesis_settings(max_examples=25 * rounds)
    @given(st.lists(STEPS, min_size=6, max_size=12))
    def play(steps):
        with tempfile.TemporaryDirectory() as folder:
            settings, model = Settings(Path(folder) / "home", offline=True), Model()

            def call(tool, **arguments):
                return run_tool(Workspace(settings), tool, arguments).data

            def bring(*rows):
                (path := Path(folder) / "rows.csv").write_text("\n".join(["pmid,doi,title,label", *rows]))
                call("import_file", path=str(path))

            names = {
                (paper, kind): f"{paper}" if kind == "pmid" else f"10.1000/{paper}" for paper, kind in model.standing
            }
            bring(*(f"{name},,Title {name}," for name in names.values()))
            for turn, (action, record, label) in enumerate(steps):
                if action == "label":
                    call("add_label", pmids=names[record], label=label, settle=True)
                elif action == "undo":
                    call("undo_label", pmids=names[record])
                else:
                    bring(f"{names[record]},{names[record[0], 'doi'] if action == 'merge' else ''},,{label or ''}")
                model.play(turn, action, record, label)
            for record, name in names.items():
                assert call("fetch_article", pmids=name)["articles"][0]["label"] == model.label_of(record)
            assert len(open_review(Workspace(settings), None).pool.ids) == len(set(map(id, model.standing.values())))

    play()
