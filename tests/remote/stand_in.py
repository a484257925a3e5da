"""A loopback server that answers the few routes these tests need, and fails on demand."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

DROP, HANG, TRICKLE = "drop", "hang", "trickle"


class Request(NamedTuple):
    method: str
    path: list[str]
    query: dict[str, str]
    headers: dict[str, str]
    body: object


def memory(text, **fields):
    return {"id": str(uuid.uuid4()), "text": text, "mentioned_at": "2026-03-01T09:00:00+00:00", **fields}


class StandIn:
    """`script` holds what the next requests get instead of an answer: a fault, or (status, body, headers)."""

    def __init__(self):
        self.requests, self.script = [], []
        self.bank, self.memories, self.documents, self.traces = "team", [], {}, []
        self.config, self.largest_page = {}, 10_000
        self.answering = threading.Event()
        self.answering.set()
        self._closed = threading.Event()
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                stand_in._handle(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closed.set()
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def sent(self):
        return json.dumps(
            [(request.path, request.query, request.body) for request in self.requests], ensure_ascii=False
        )

    def _handle(self, handler):
        address = urlsplit(handler.path)
        body = json.loads(handler.rfile.read(int(handler.headers.get("Content-Length", 0))) or "null")
        path = list(map(unquote, address.path.split("/")[1:]))
        request = Request(handler.command, path, dict(parse_qsl(address.query)), dict(handler.headers), body)
        self.requests.append(request)
        self.answering.wait()
        scripted = self.script.pop(0) if self.script else None
        if scripted == HANG:
            self._closed.wait()
        if scripted in (DROP, HANG):
            return
        status, reply, headers = scripted if isinstance(scripted, tuple) else (*self._answer(request), {})
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        while scripted == TRICKLE and not self._closed.wait(0.02):
            handler.wfile.write(b" ")
        handler.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def _answer(self, request):
        def page(items, key="items"):
            start, limit = int(request.query["offset"]), min(int(request.query["limit"]), self.largest_page)
            return 200, {key: items[start : start + limit], "total": len(items)}

        match request.method, *request.path[2:]:
            case "GET", "banks":
                return page([{"bank_id": self.bank, "fact_count": len(self.memories)}], "banks")
            case "GET", "banks", _, "memories", "list":
                valid = self.memories if request.query.get("state", "valid") == "valid" else []
                return page([each for each in valid if request.query.get("q", "").lower() in each["text"].lower()])
            case "GET", "banks", _, "memories", name:
                return 200, next(each for each in self.memories if each["id"] == name)
            case "POST", "banks", _, "memories", "recall":
                return 200, {"results": [{**each, "scores": {"final": 0.9, "reranker": 0.9}} for each in self.memories]}
            case "POST", "banks", _, "reflect":
                return 200, {"text": "It is settled.", "based_on": {"memories": self.memories}}
            case "POST", "banks", _, "memories":
                self.documents |= {item["document_id"]: item["content"] for item in request.body["items"]}
                return 200, {"success": True}
            case "GET", "banks", _, "documents":
                return page([{"id": name} for name in self.documents])
            case "GET", "banks", _, "documents", name if name in self.documents:
                return 200, {"id": name, "original_text": self.documents[name]}
            case "DELETE", "banks", _, "documents", name if name in self.documents:
                return 200, {"success": bool(self.documents.pop(name))}
            case "GET", "banks", _, "operations":
                return page([], "operations")
            case "GET", "banks", _, "llm-requests":
                return page(self.traces)
            case "GET", "banks", _, "entities" | "mental-models" | "audit-logs":
                return page([])
            case _, "banks", _, "config":
                self.config |= request.body["updates"] if request.body else {}
                return 200, {"config": self.config}
        return 404, {"detail": "Not Found"}
