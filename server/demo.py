"""The main job from start to finish, through a real MCP client, with known labels standing in for the reviewer."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import anyio
from mcp import Client

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.reading import read_file
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.store import articles, pool, projects
from pubmed_triage.core.store.database import transaction
from pubmed_triage.server.app import TriageServer
from pubmed_triage.server.example import CRITERIA, invented_literature

Answers = dict[str, tuple[str, str]]
"""Each article's true label, and any reason for it."""


def _say(text: str) -> None:
    # A Windows console may lack the Greek letters in a title.
    print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)


def _labelled(file: Path | None) -> list[tuple[Article, tuple[str, str]]]:
    if file is None:
        return [
            (one, ("relevant", "") if kind == "relevant" else ("irrelevant", kind))
            for one, kind in invented_literature()
        ]
    records = [one for one in read_file(file).records if one.marks and (one.article.title or one.article.abstract)]
    labelled = [(one.article, (one.marks[0].label, "")) for one in records if one.marks[0].label != "maybe"]
    if len({answer for _, answer in labelled}) < 2:
        raise TriageError(f"The demo needs titles, and a `label` column with both 1 and 0. {file.name!r} lacks them.")
    return list(labelled)


def _fill_pool(home: Path, file: Path | None) -> Answers:
    """Stores the articles and holds their labels back, which import_file would not do."""
    labelled = _labelled(file)
    with transaction(home) as db:
        project = projects.new_project(file.name if file else "Invented example: antibodies and amyloid")
        project.criteria = "" if file else CRITERIA
        projects.save(db, project)
        ids = articles.save(db, [article for article, _ in labelled])
        pool.add(db, project, "file", project.name, ids)
    # Where copies of an article disagree, it counts as relevant.
    return dict(sorted(zip(ids, (answer for _, answer in labelled), strict=True), key=lambda pair: pair[1]))


async def _screen(client: Client, answers: Answers, report: Path | None) -> None:
    async def call(name: str, **arguments: object) -> Any:
        result = await client.call_tool(name, arguments)
        if result.is_error:
            raise TriageError(getattr(result.content[0], "text", ""))
        reply: Any = result.structured_content
        return await finished(reply["job"]) if name != "check_job" and "job" in reply else reply

    async def finished(job: str) -> Any:
        while (status := await call("check_job", job=job, wait=20))["state"] == "running":
            pass
        if status["error"]:
            raise TriageError(status["error"])
        return status["result"]

    async def label(ids: list[str]) -> None:
        grouped = defaultdict(list)
        for article_id in ids:
            grouped[answers[article_id]].append(article_id)
        for (decision, reason), alike in grouped.items():
            await call("add_label", pmids=alike, label=decision, reason=reason)
        read.extend(ids)

    relevant, read = {at for at in answers if answers[at][0] == "relevant"}, list[str]()
    _say(f"{len(answers):,} articles, of which {len(relevant)} are relevant. The model is not told which.\n")
    _say("add_label: one relevant and one irrelevant article to start from")
    await label([min(relevant), min(answers.keys() - relevant)])
    _say("next_batch, add_label and check_stopping, in turn:")
    batch_size, milestones = max(10, len(answers) // 80), [0.5, 0.8, 0.95, 1.0]
    while not (stopping := await call("check_stopping"))["stop"] and len(read) < len(answers):
        await label([card["id"] for card in (await call("next_batch", limit=batch_size))["articles"]])
        found = len(relevant.intersection(read))
        if milestones and found >= milestones[0] * len(relevant):
            milestones = [share for share in milestones if found < share * len(relevant)]
            _say(
                f"  found {found} of {len(relevant)} ({found / len(relevant):.0%}) "
                f"after reading {len(read):,} ({len(read) / len(answers):.0%})"
            )
    _say(
        f"  stopped after {len(read):,}, with {len(answers) - len(read):,} unread "
        f"and {len(relevant.difference(read))} relevant missed"
    )
    _say(f"  {stopping['message']}\n")

    trained = await call("retrain", model="tfidf")
    _say(f"retrain: the strongest terms are {', '.join(one['term'] for one in trained['terms_for'][:6])}")
    _say(f"  {trained['reliability']}\n\nscore_pmids:")
    for row in (await call("score_pmids", pmids=[*sorted(relevant)[:2], *sorted(answers.keys() - relevant)[-2:]]))[
        "scores"
    ]:
        terms = ", ".join(f"{one['term']} {one['weight']:+.2f}" for one in row["evidence"][:3])
        _say(f"  {row['score']:.2f}  {row['id']}  {row['title'][:70]}\n        {terms}")
    if report:
        _say(f"\nshow_report: {(await call('show_report', path=str(report)))['path']}")


def run_demo(file: Path | None, report: Path | None) -> None:
    async def run(home: Path) -> str | None:
        answers = _fill_pool(home, file)
        async with Client(TriageServer(Settings(home, offline=True))) as client:
            try:
                await _screen(client, answers, report)
            except TriageError as error:  # Leaving the client would wrap it in an exception group.
                return str(error)
        return None

    if file is None:
        _say("An invented example: no paper in it is real.")
    with tempfile.TemporaryDirectory() as home:
        if failure := anyio.run(run, Path(home)):
            raise TriageError(failure)
