"""NCBI, OpenAlex and iCite on loopback, with the habits and the failures of the real ones."""

import json
import re
import threading
import time
from collections import defaultdict
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from xml.sax.saxutils import escape

DOCTYPE = '<?xml version="1.0" ?>\n<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">\n'


def article_xml(article):
    def each(template, values):
        return "".join(template.format(escape(value)) for value in values)

    retraction = '<PublicationType UI="D016441">Retracted Publication</PublicationType>' * article.retracted
    reference = '<Reference><ArticleIdList><ArticleId IdType="pubmed">{}</ArticleId></ArticleIdList></Reference>'
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{article.pmid}</PMID><Article>
      <Journal><JournalIssue><PubDate><Year>{article.year or ""}</Year></PubDate></JournalIssue>
        <Title>{escape(article.journal)}</Title></Journal>
      <ArticleTitle>{escape(article.title)}</ArticleTitle>
      <Abstract><AbstractText>{escape(article.abstract)}</AbstractText></Abstract>
      <AuthorList>{each("<Author><CollectiveName>{}</CollectiveName></Author>", article.authors)}</AuthorList>
      <Language>{article.language}</Language>
      <PublicationTypeList>{each("<PublicationType>{}</PublicationType>", article.publication_types)}{retraction}
      </PublicationTypeList></Article>
      <MeshHeadingList>{each("<MeshHeading><DescriptorName>{}</DescriptorName></MeshHeading>", article.mesh)}
      </MeshHeadingList></MedlineCitation>
      <PubmedData><ArticleIdList>{each('<ArticleId IdType="doi">{}</ArticleId>', filter(None, [article.doi]))}
      </ArticleIdList><ReferenceList>{each(reference, article.references or ())}</ReferenceList></PubmedData>
    </PubmedArticle>"""


def article_set(articles, deleted=()):
    deletions = "".join(f"<DeleteCitation><PMID>{pmid}</PMID></DeleteCitation>" for pmid in deleted)
    return f"{DOCTYPE}<PubmedArticleSet>{''.join(map(article_xml, articles))}{deletions}</PubmedArticleSet>"


class FakeServices:
    def __init__(self):
        self.articles = {}
        self.entry_dates = {}
        self.openalex_references = {}
        """PMID to the PMIDs that it cites; None stands for a work outside PubMed."""
        self.extra_citers = {}
        self.failures = defaultdict(list)
        """For each endpoint, the ways in which its next requests fail."""
        self.outages = {}
        """For each endpoint, the way in which every request fails."""
        self.requests = []
        self.search_cap = 9999
        self.claimed_hits = None
        self.delay = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.services = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, *articles):
        self.articles |= {article.pmid: article for article in articles}

    def asked(self, endpoint):
        return [query for name, query, _ in self.requests if name == endpoint]

    def _citers(self, pmid):
        citing = [one.pmid for one in self.articles.values() if pmid in (one.references or ())]
        return citing + self.extra_citers.get(pmid, [])

    def efetch(self, query):
        # Unknown ids are left out without a word, and the order is not the request's.
        return article_set(self.articles[pmid] for pmid in query["id"][0].split(",")[::-1] if pmid in self.articles)

    def esearch(self, query):
        term = query["term"][0].lower()
        if dois := re.findall(r'"([^"]+)"\[doi\]', term):
            hits, unknown = [one.pmid for one in self.articles.values() if one.doi in dois], []
        else:
            texts = {one.pmid: f"{one.title} {one.abstract}".lower() for one in self.articles.values()}
            unknown = [word for word in term.split() if not any(word in text for text in texts.values())]
            words = [word for word in term.split() if word not in unknown]
            hits = [pmid for pmid, text in texts.items() if words and all(word in text for word in words)]
        if "mindate" in query:
            start, end = (date(*map(int, query[name][0].split("/"))) for name in ("mindate", "maxdate"))
            hits = [pmid for pmid in hits if start <= self.entry_dates.get(pmid, date(2020, 1, 1)) <= end]
        ids = "".join(f"<Id>{pmid}</Id>" for pmid in hits[: min(int(query["retmax"][0]), self.search_cap)])
        errors = "".join(f"<PhraseNotFound>{escape(word)}</PhraseNotFound>" for word in unknown)
        return (
            f"<eSearchResult><Count>{self.claimed_hits or len(hits)}</Count><IdList>{ids}</IdList>"
            f"<QueryTranslation>{escape(term)}[All Fields]</QueryTranslation><ErrorList>{errors}</ErrorList>"
            "</eSearchResult>"
        )

    def elink(self, query):
        def link_set(pmid):
            links = "".join(f"<Link><Id>{other}</Id></Link>" for other in self._citers(pmid))
            listed = f"<LinkSetDb><LinkName>pubmed_pubmed_citedin</LinkName>{links}</LinkSetDb>" if links else ""
            return f"<LinkSet><IdList><Id>{pmid}</Id></IdList>{listed}</LinkSet>"

        return f"<eLinkResult>{''.join(map(link_set, query['id']))}</eLinkResult>"

    def pubs(self, query):
        records = [
            {"pmid": int(pmid), "references": list(map(int, self.articles[pmid].references or ())) or None}
            | {"cited_by": list(map(int, self._citers(pmid)))}
            for pmid in query["pmids"][0].split(",")[::-1]
            if pmid in self.articles
        ]
        return {"data": [{key: record[key] for key in query["fl"][0].split(",")} for record in records]}

    def works(self, query):
        field, _, values = query["filter"][0].partition(":")
        wanted = values.split("|")
        assert len(wanted) <= 100

        def work(pmid):
            cited = [f"https://openalex.org/W{other or 0}" for other in self.openalex_references.get(pmid, ())]
            ids = {"pmid": f"https://pubmed.ncbi.nlm.nih.gov/{pmid}"} if pmid != "0" else {}
            return {"id": f"https://openalex.org/W{pmid}", "ids": ids, "referenced_works": cited}

        pmids = [pmid for pmid in wanted if pmid in self.articles] if field == "pmid" else [one[1:] for one in wanted]
        return {"meta": {}, "results": list(map(work, pmids))[: int(query.get("per_page", [25])[0])]}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def do_GET(self):
        self.answer(urlsplit(self.path).query)

    def answer(self, query_text):
        services, query = self.server.services, parse_qs(query_text)
        endpoint = urlsplit(self.path).path.rpartition("/")[2].removesuffix(".fcgi")
        services.requests.append((endpoint, query | {"auth": self.headers["Authorization"]}, time.monotonic()))
        queued = services.failures[endpoint]
        failure = queued.pop(0) if queued else services.outages.get(endpoint)
        time.sleep(1 if failure == "slow" else services.delay)
        if failure in ("dropped", "slow"):
            return
        reply = getattr(services, endpoint)(query)
        body = json.dumps(reply) if isinstance(reply, dict) else reply
        # NCBI echoes the caller's key in this body.
        limited = json.dumps({"error": "API rate limit exceeded", "api-key": query.get("api_key", [""])[0]})
        status, body, headers = {
            None: (200, body, {}),
            "down": (503, "Service unavailable", {}),
            "cut off": (200, body[: len(body) // 2], {}),
            "rate limit": (429, limited, {}),
            "rate limit as 200": (200, limited, {}),
            "error as 200": (200, "<eSearchResult><ERROR>Search Backend failed</ERROR></eSearchResult>", {}),
            "relayed failure": (400, "<eFetchResult><ERROR>proxy_stream() failed</ERROR></eFetchResult>", {}),
            "bad key": (400, limited.replace("API rate limit exceeded", "API key invalid"), {}),
            "budget spent": (429, "{}", {"X-RateLimit-Remaining": "0", "Retry-After": "54000"}),
        }[failure]
        self.send_response(status)
        for name, value in ({"Content-Type": "text/xml"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
