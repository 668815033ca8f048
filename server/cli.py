"""The `pubmed-triage` command. Each subcommand imports only what it needs."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.server import hosts, train_sectioner


def _serve(settings: Settings, arguments: argparse.Namespace) -> None:
    if arguments.http:
        from pubmed_triage.server.http import serve

        token = os.environ.get("PUBMED_TRIAGE_TOKEN", "").strip()
        serve(settings, arguments.host, arguments.port, arguments.public_name, token)
    else:
        from pubmed_triage.server.app import TriageServer

        TriageServer(settings).run()


def _call(settings: Settings, arguments: argparse.Namespace) -> None:
    from pubmed_triage.server.shell import call, parse_pairs

    print(json.dumps(call(settings, arguments.tool, parse_pairs(arguments.pairs)), indent=2))


def _demo(settings: Settings, arguments: argparse.Namespace) -> None:
    from pubmed_triage.server.demo import run_demo

    run_demo(arguments.file, arguments.report)


def _setup(settings: Settings, arguments: argparse.Namespace) -> None:
    print(hosts.HOSTS[arguments.host], file=sys.stderr)
    print(hosts.entry(arguments.host, settings))


def _sweep(settings: Settings, arguments: argparse.Namespace) -> None:
    from pubmed_triage.core.sweep.sweeping import sweep
    from pubmed_triage.core.workspace import Workspace
    from pubmed_triage.server.shell import progress_bar

    with progress_bar() as progress:
        workspace = Workspace(settings, progress)
        summary = sweep(
            workspace, arguments.project, arguments.files, arguments.top, arguments.workers, arguments.scheduler
        )
    print(json.dumps(vars(summary) | {"notes": workspace.notes}, indent=2))


def _restore(settings: Settings, arguments: argparse.Namespace) -> None:
    from pubmed_triage.core.store.backup import JOURNAL, restore_labels

    restored, unreadable = restore_labels(settings.home, arguments.file or settings.home / JOURNAL)
    print(json.dumps({"restored": restored, "unreadable_lines": unreadable}))


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pubmed-triage", description="Find the few relevant papers among thousands.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[Settings, argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run)
        return added

    serve = command("serve", _serve, "Run the MCP server, on stdio unless --http is given.")
    serve.add_argument("--http", action="store_true", help="streamable HTTP at /mcp")
    serve.add_argument("--host", default="127.0.0.1", help="any other than loopback needs PUBMED_TRIAGE_TOKEN")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument(
        "--public-name", action="append", default=[], help="a host name that clients use; may be repeated"
    )

    call = command("call", _call, "Call a tool, and print its reply as JSON.")
    call.add_argument("tool", help="such as project_status or score_pmids")
    call.add_argument("pairs", nargs="*", metavar="key=value")

    demo = command("demo", _demo, "Screen an example from start to finish, offline, in a throw-away home.")
    demo.add_argument("file", nargs="?", type=Path, help="a labelled file (default: an invented example)")
    demo.add_argument("--report", type=Path, help="also write the HTML report here")

    setup = command("setup", _setup, "Print the entry that registers the server with a host.")
    setup.add_argument("host", type=hosts.host_name, choices=list(hosts.HOSTS))

    sweep = command("sweep", _sweep, "Score NLM's baseline and update files, and queue the best unseen articles.")
    sweep.add_argument("files", nargs="+", type=Path, help="the .xml.gz files, or folders of them")
    sweep.add_argument("--project")
    sweep.add_argument("--top", type=_positive, default=200, help="how many articles to add (default: 200)")
    sweep.add_argument("--workers", type=_positive, help="default: all cores")
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers can read the same paths")

    restore = command(
        "restore",
        _restore,
        "Add the labels that a backup has and the store lacks. Move a damaged store.duckdb away first.",
    )
    restore.add_argument("file", nargs="?", type=Path, help="default: backups/labels.jsonl in the home")

    train_sectioner.add_arguments(
        command("train-sectioner", train_sectioner.run, "Train and evaluate an abstract sectioner.")
    )
    return parser


def main() -> None:
    arguments = build_parser().parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pubmed_triage").setLevel(logging.INFO)
    try:
        arguments.run(Settings.from_environment(), arguments)
    except (TriageError, OSError) as error:
        sys.exit(f"pubmed-triage: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
