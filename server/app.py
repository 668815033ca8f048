"""The MCP server: tools, prompts and resources."""

import base64
import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.apps import APP_MIME_TYPE, Apps, client_supports_apps
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.server import prompts
from pubmed_triage.tools.catalogue import TOOLS
from pubmed_triage.tools.running import Answer, answer_in_time

REPORT_PAGE = "ui://pubmed-triage/report.html"


def _compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _article_record(settings: Settings, article_id: str) -> dict[str, Any]:
    from pubmed_triage.core.retrieval import load_articles, locate

    workspace = Workspace(settings)
    try:
        found = locate(workspace, [article_id])
        if not found.ids:
            raise TriageError(f"{article_id}: {next(iter(found.missing.values()))}")
        return asdict(load_articles(workspace, found.ids, with_references=True)[0])
    except TriageError as error:
        raise ResourceError(str(error)) from None


class TriageServer(MCPServer[Any]):
    """Lists and calls the tools itself, because the SDK drops misspelt arguments and hides bad values."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            "pubmed-triage",
            instructions=prompts.INSTRUCTIONS,
            version=version("pubmed-triage"),
            extensions=[Apps()],
            log_level="WARNING",
        )
        self._triage_settings = settings
        for prompt in prompts.PROMPTS:
            self.prompt()(prompt)

        @self.resource("pubmed-triage://article/{id}", mime_type="application/json")
        async def article(id: str) -> str:
            """One article's record, by PMID or id."""
            return _compact(await anyio.to_thread.run_sync(_article_record, settings, id))

        @self.resource("pubmed-triage://project/{name}", mime_type="application/json")
        async def project(name: str) -> str:
            """One project's criteria, counts, PRISMA flow and model."""
            try:
                return _compact((await self._answer("project_status", {"project": name})).data)
            except TriageError as error:
                raise ResourceError(str(error)) from None

        @self.resource(REPORT_PAGE, mime_type=APP_MIME_TYPE)
        def report_page() -> str:
            """The page in which hosts with MCP Apps show the result of show_report."""
            from pubmed_triage.core.report.page import render

            return render(None)

    async def _answer(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        return await anyio.to_thread.run_sync(answer_in_time, self._triage_settings, name, arguments)

    async def list_tools(self) -> list[types.Tool]:
        return [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                output_schema=tool.output_schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only,
                    destructive_hint=tool.destructive,
                    idempotent_hint=tool.idempotent,
                    open_world_hint=tool.open_world,
                ),
                _meta={"ui": {"resourceUri": REPORT_PAGE}} if tool.name == "show_report" else None,
            )
            for tool in TOOLS.values()
        ]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> types.CallToolResult:
        try:
            answer = await self._answer(name, arguments)
        except TriageError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        result = types.CallToolResult(
            content=[types.TextContent(text=_compact(answer.data))], structured_content=answer.data
        )
        if answer.picture:
            result.content.append(
                types.ImageContent(data=base64.b64encode(answer.picture).decode(), mime_type="image/png")
            )
        if answer.app_data and context and client_supports_apps(context):
            # Hosts pass _meta to the page without showing it to the model.
            result.meta = {"pubmed-triage/report": answer.app_data}
        return result
