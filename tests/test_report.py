"""The report, in a real browser."""

import base64
import os
import shutil
from dataclasses import replace

import pytest
from mcp.client import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from playwright.sync_api import expect, sync_playwright

from pubmed_triage.core.report import contents
from pubmed_triage.server.app import REPORT_PAGE, TriageServer
from tests.assistant import PAPERS, RELEVANT, connected, ids

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"> $x^$ /*{data}*/ <b>bold</b>"


@pytest.fixture
def page():
    if not (browser_path := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_context(offline=True).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        yield page
        assert problems == []


@pytest.fixture
def screened(chat, services):
    services.publish(replace(PAPERS[RELEVANT[0]], title=HOSTILE))
    chat("set_project", project=HOSTILE, criteria=HOSTILE)
    chat("search_pubmed", query="the")
    chat.teach()
    chat("add_label", pmids=list(PAPERS)[-1], label="irrelevant", reason=HOSTILE)
    chat.decide(ids(chat("next_batch", limit=30)["articles"]))


def test_an_empty_project_still_gives_a_page_and_a_picture(chat, tmp_path):
    result = chat.result("show_report", path=str(tmp_path / "empty.html"))
    assert base64.b64decode(result.content[1].data).startswith(b"\x89PNG")
    assert "Screening report" in (tmp_path / "empty.html").read_text(encoding="utf-8") and not result.meta.get(
        "pubmed-triage/report"
    )
    assert "overwrite" in chat.error("show_report", path=str(tmp_path / "empty.html"))


def test_the_page_works_offline_and_text_stays_text(chat, screened, page, tmp_path):
    reply = chat("show_report", path=str(tmp_path / "report.html"))
    page.goto((tmp_path / "report.html").as_uri())
    points = page.locator("#graph .point")
    expect(points).to_have_count(reply["nodes"])
    assert page.inner_text("h1") == HOSTILE and HOSTILE in page.inner_text("#prisma")
    assert page.locator("#terms .point").count() == 20 and "We identified" in page.inner_text("#methods")

    page.uncheck("#show-unlabelled")
    page.uncheck("#show-irrelevant")
    assert 0 < points.count() <= len(RELEVANT)
    points.first.scroll_into_view_if_needed()
    points.first.click(force=True)
    expect(page.locator("#details")).to_contain_text("Degree")
    assert page.get_attribute("#details a", "href").split("/")[-2] in RELEVANT
    page.fill("#search", "onerror")
    expect(page.locator("#details h3")).to_have_text(HOSTILE)
    page.fill("#min-links", "999")
    expect(points).to_have_count(0)
    assert page.title() != "ran" and page.locator("img").count() == 0


def test_a_large_graph_shows_its_best_connected_part_and_says_so(chat, screened, page, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_NODES", 50)
    monkeypatch.setattr(contents, "_MAX_FORCE_NODES", 20)
    chat("show_report", path=str(tmp_path / "report.html"))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#graph .point")).to_have_count(50)
    assert "Only the 50 best-connected" in page.inner_text("#graph-caption")


def test_a_host_with_mcp_apps_shows_the_page_inline(settings, screened, page):
    with connected(
        TriageServer(settings), extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
    ) as chat:
        result = chat.result("show_report").model_dump(mode="json", by_alias=True)
        html = chat.ask(chat.client.read_resource, REPORT_PAGE).contents[0].text
    host = """([html, result]) => {
      const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", srcdoc: html });
      addEventListener("message", ({ data }) => {
        const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
        if (data.method === "ui/initialize") send({ id: data.id, result: {} });
        const finished = { method: "ui/notifications/tool-result", params: result };
        if (data.method === "ui/notifications/initialized") send(finished);
      });
      document.body.append(frame);
    }"""
    page.evaluate(host, [html, result])
    expect(page.frame_locator("iframe").locator("#graph .point")).to_have_count(
        result["structuredContent"]["nodes"], timeout=60_000
    )
