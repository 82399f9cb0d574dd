"""A stand-in for arXiv, with invented papers, that misbehaves on request."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

FEED = """<?xml version='1.0' encoding='UTF-8'?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/"
 xmlns:arxiv="http://arxiv.org/schemas/atom"><opensearch:totalResults>{}</opensearch:totalResults>{}</feed>"""
ENTRY = """<entry><id>http://arxiv.org/abs/{0}v1</id><title>Tides of
  harbour {0}</title><published>{1}</published><updated>{1}</updated><summary> We measure tides &amp; moons.</summary>
<category term="math.CO"/><category term="cs.CL"/><arxiv:primary_category term="cs.CL"/>
<author><name>Ada Lindqvist</name><arxiv:affiliation>Port</arxiv:affiliation></author></entry>"""
ERROR = FEED.format(
    1,
    "<entry><id>https://arxiv.org/api/errors#bad</id><title>Error</title><summary>malformed query</summary>"
    "<author><name>arXiv api core</name></author></entry>",
)
PAGE = """<html><body><article class="ltx_document"><h1 class="ltx_title ltx_title_document">Tides of harbour {0}</h1>
<div class="ltx_abstract"><p>We measure tides.</p></div><section class="ltx_section" id="S1">
<h2 class="ltx_title">1 Gauges</h2><p>Gauges stood on the pier.</p></section></article></body></html>"""
PDF = "%PDF-1.4\n{0}\n%%EOF\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, began = self.server, time.time()
        status, body, headers = self.answer()
        server.requests.append((self.path, began, time.time()))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body.encode())} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def answer(self):
        server, url = self.server, urlsplit(self.path)
        for fault in server.faults:
            if fault[0] in self.path:
                server.faults.remove(fault)
                return fault[1:]
        kind, _, name = url.path[1:].partition("/")
        if kind == "api":
            asked = dict(parse_qsl(url.query))
            server.queries.append(asked)
            period = re.search(r"\[(\d+) TO (\d+)\]", asked["search_query"])
            listed = [
                (paper, submitted)
                for paper, (submitted, _) in sorted(server.papers.items(), key=lambda item: item[1][0])
                if not period or period[1] <= re.sub(r"\D", "", submitted)[:12] <= period[2]
            ]
            page = listed[int(asked["start"]) :][: int(asked["max_results"])]
            return 200, FEED.format(len(listed), "".join(ENTRY.format(*paper) for paper in page)), {}
        name = name.removesuffix("v1")
        if kind in server.papers[name][1]:
            return 200, (PAGE if kind == "html" else PDF).format(name), {}
        return 404, "No such thing", {}

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.papers, self.faults, self.requests, self.queries = {}, [], [], []

    def add(self, paper, submitted, formats="html pdf"):
        self.papers[paper] = f"{submitted}:00Z", formats

    def fail(self, within_path, status=200, body="", times=1, **headers):
        self.faults += [(within_path, status, body, {k.replace("_", "-"): v for k, v in headers.items()})] * times

    def downloads(self):
        return [path for path, *_ in self.requests if not path.startswith("/api")]


@contextmanager
def serving():
    with Server() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
