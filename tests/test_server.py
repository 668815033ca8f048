"""The contract with hosts and shells."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from pubmed_triage.core.settings import ENVIRONMENT
from pubmed_triage.server.cli import build_parser
from pubmed_triage.tools.catalogue import TOOLS
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, connected, ids, over_stdio, shell

ROOT = Path(__file__).parents[1]


def test_the_tools_match_their_snapshots(chat, request):
    listed = {
        tool.name: tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        for tool in chat.ask(chat.client.list_tools).tools
    }
    folder = ROOT / "tests" / "snapshots"
    for name, tool in listed.items() if request.config.getoption("--update-snapshots") else ():
        (folder / f"{name}.json").write_text(json.dumps(tool, indent=1, sort_keys=True) + "\n")
    assert {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")} == listed


def test_descriptions_and_instructions_fit_what_hosts_show(chat):
    assert "decided_by=assistant" in chat.client.instructions
    assert max(map(len, [chat.client.instructions, *(tool.description for tool in TOOLS.values())])) < 2000


def test_the_reference_covers_every_tool_argument_field_command_and_setting():
    reference = (ROOT / "docs" / "tools.md").read_text(encoding="utf-8")
    common, *entries = reference.split("\n### ")
    sections = {entry.partition("\n")[0]: entry for entry in entries}
    assert list(sections) == list(TOOLS)
    for name, tool in TOOLS.items():
        names = [*tool.input_schema["properties"], *tool.output_schema["properties"]]
        assert [one for one in names if not re.search(rf"`{one}[`\[=]", common + sections[name])] == [], name
    commands = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    (subcommands,) = build_parser()._subparsers._group_actions
    options = [
        option
        for one in subcommands.choices.values()
        for action in one._actions[1:]
        for option in action.option_strings
    ]
    assert [one for one in (*subcommands.choices, *options, *ENVIRONMENT.values()) if f"`{one}" not in commands] == []


def test_starting_loads_no_heavy_library():
    code = "import sys, pubmed_triage.server.cli, pubmed_triage.server.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "sklearn", "numpy", "duckdb", "Bio"}.intersection(loaded)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_five_tools_over_stdio(settings, mode):
    with over_stdio(settings, mode=mode) as chat:
        assert chat("fetch_article", pmids=RELEVANT[0])["articles"][0]["title"] == PAPERS[RELEVANT[0]].title
        chat.teach()
        assert chat("retrain")["model"]["kind"] == "tfidf"
        assert ids(chat("score_pmids", pmids=[IRRELEVANT[-1], RELEVANT[-1]])["scores"])[0] == RELEVANT[-1]
        assert chat("citation_neighbors")["neighbors"]
        assert "'good'" in chat.error("add_label", pmids=1, label="good")


def test_prompts_and_resources(chat):
    chat("add_label", pmids=RELEVANT[0], label="relevant")
    names = [prompt.name for prompt in chat.ask(chat.client.list_prompts).prompts]
    assert names == ["start_a_project", "screen_with_me", "what_is_new"]
    assert (
        "'tau review'"
        in chat.ask(chat.client.get_prompt, "what_is_new", {"project": "tau review"}).messages[0].content.text
    )
    chat("set_project", project="my review", criteria="Antibodies")
    article, project = (
        json.loads(chat.ask(chat.client.read_resource, f"pubmed-triage://{path}").contents[0].text)
        for path in (f"article/{RELEVANT[0]}", "project/my%20review")
    )
    assert (article["title"], project["criteria"]) == (PAPERS[RELEVANT[0]].title, "Antibodies")


def test_call_prints_json_waits_for_its_job_and_fails_loudly(settings, chat):
    chat.teach()
    done = shell(settings, "call", "retrain", "model=logistic", "project=")
    assert json.loads(done.stdout)["model"]["kind"] == "logistic"
    for arguments in (["add_label", "pmids=1", "lable=relevant"], ["fetch_article", "123"]):
        failed = shell(settings, "call", *arguments)
        assert (failed.returncode, failed.stdout) == (1, "") and "Traceback" not in failed.stderr


@pytest.mark.parametrize("host", ["Claude Desktop", "claude-code", "vscode", "cursor"])
def test_setup_prints_an_entry_that_starts_the_server(settings, chat, tmp_path, host):
    chat("set_project", project="mine")
    printed = shell(settings, "setup", host).stdout
    if host == "claude-code":
        words = shlex.split(printed)
        command, *arguments = words[words.index("--") + 1 :]
        entry = {"command": command, "args": arguments, "env": dict([words[words.index("--env") + 1].split("=")])}
    else:
        entry = json.loads(printed)["servers" if host == "vscode" else "mcpServers"]["pubmed-triage"]
    with connected(
        StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"], cwd=tmp_path)
    ) as started:
        assert started("project_status")["projects"] == ["mine"]


def test_the_demo_runs_offline_in_a_throw_away_home(settings, services):
    printed = shell(settings, "demo").stdout
    assert "invented" in printed and "You may stop" in printed
    assert int(re.search(r"\(100%\) after reading (\d+)", printed)[1]) < 200
    assert not settings.home.exists() and services.requests == []
