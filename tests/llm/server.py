"""A loopback server that speaks the OpenAI and the Anthropic protocols, answers from a script, and fails to order."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 700, 90


@dataclass
class Reply:
    text: str = ""
    ending: str = "whole"  # or "length", "broken" (the connection closes), "silence" or "garbage"
    status: int = 200
    retry_after: int | None = None


def facts(*listed):
    return json.dumps({"facts": list(listed)}, ensure_ascii=False)


def fact(text, turns, kind="decision", **others):
    return {"turns": turns, "kind": kind, "text": text, **others}


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _openai_events(reply):
    def chunk(**fields):
        return None, {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "stub", **fields}

    for piece in _pieces(reply.text):
        yield chunk(choices=[{"index": 0, "delta": {"role": "assistant", "content": piece}, "finish_reason": None}])
    if reply.ending != "broken":
        yield chunk(choices=[{"index": 0, "delta": {}, "finish_reason": reply.ending.replace("whole", "stop")}])
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        yield chunk(choices=[], usage=usage)
        yield None, "[DONE]"


def _anthropic_events(reply):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "stub", "content": []}
    yield "message_start", {"message": {**message, "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1}}}
    yield "content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}
    for piece in _pieces(reply.text):
        yield "content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": piece}}
    if reply.ending != "broken":
        yield "content_block_stop", {"index": 0}
        stop = "max_tokens" if reply.ending == "length" else "end_turn"
        yield "message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": TOKENS_OUT}}
        yield "message_stop", {}


def _gemini_events(reply):
    """Unlike the others, it sends its last words and its reason for stopping together."""
    candidate = {"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": "STOP"}
    yield None, {"candidates": [candidate]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.strays.append(self.path)
        self.send_error(404)

    do_CONNECT = do_GET

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = {"/v1/chat/completions": _openai_events, "/v1/messages": _anthropic_events}
        events["/models/flash:streamGenerateContent"] = _gemini_events
        if (path := self.path.partition("?")[0]) not in events:
            return self.do_GET()
        server.requests.append(body)
        server.keys.append(self.headers["x-api-key"] or self.headers.get("Authorization", "").removeprefix("Bearer "))
        reply = server.replies.pop(0) if server.replies else server.otherwise
        reply = reply(body) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.ending == "silence":
            return server.closing.wait()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/event-stream" if reply.status == 200 else "application/json")
        if reply.retry_after:
            self.send_header("Retry-After", str(reply.retry_after))
        self.end_headers()
        if reply.status != 200:  # real servers quote the key and the request in their errors
            error = {"type": "error", "error": {"type": "api_error", "message": f"bad: {server.keys[-1]} {body}"}}
            return self.wfile.write(json.dumps(error).encode())
        if reply.ending == "garbage":
            return self.wfile.write(b"data: {<html>\n\n")
        for kind, data in events[path](reply):
            line = data if isinstance(data, str) else json.dumps({"type": kind, **data} if kind else data)
            self.wfile.write(f"event: {kind}\n".encode() * bool(kind) + f"data: {line}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


class LlmServer(ThreadingHTTPServer):
    """Each of `replies` is a text, a `Reply`, or a function from the request to either."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.replies, self.otherwise = [], '{"facts": [], "verdicts": []}'
        self.requests, self.keys, self.strays = [], [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that gives up closes its socket, which is no fault of the server's."""

    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
