"""A model on loopback that answers Claude Code and Codex from a script, and records what they send."""

import hashlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def text(words):
    return {"type": "text", "text": words}


def thinking(words):
    return {"type": "thinking", "thinking": words}


def tool_use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def _signature(words):
    return hashlib.sha256(words.encode()).hexdigest()


def _altered_thinking(request):
    blocks = [
        block
        for message in request.get("messages", [])
        if isinstance(message["content"], list)
        for block in message["content"]
    ]
    return any(b["type"] == "thinking" and b["signature"] != _signature(b["thinking"]) for b in blocks)


def _anthropic_events(blocks):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "stub", "content": []}
    yield "message_start", {"message": {**message, "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, deltas = text(""), [{"type": "text_delta", "text": block["text"]}]
        elif block["type"] == "thinking":
            start = {**thinking(""), "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": _signature(block["thinking"])},
            ]
        else:
            start = {**block, "id": f"toolu_{uuid.uuid4().hex}", "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield "content_block_start", {"index": index, "content_block": start}
        for delta in deltas:
            yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    stop = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": usage}
    yield "message_stop", {}


def _responses_events(blocks):
    name = uuid.uuid4().hex
    yield "response.created", {"response": {"id": name}}
    for block in blocks:
        if block["type"] == "text":
            content = [{"type": "output_text", "text": block["text"]}]
            item = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": content}
        else:
            arguments = json.dumps(block["input"])
            item = {"type": "function_call", "call_id": f"call_{name}", "name": block["name"], "arguments": arguments}
        yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield "response.completed", {"response": {"id": name, "usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stub = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/responses"):
            self.send_error(404)
            return
        stub.requests.append(request)
        if _altered_thinking(request):
            stub.rejected += 1
            self.send_error(400, "Invalid signature in thinking block")
            return
        blocks = stub.replies.pop(0) if stub.replies else [text("OK.")]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, data in (_anthropic_events if path == "/v1/messages" else _responses_events)(blocks):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())

    def log_message(self, *_):
        pass


class StubModel(ThreadingHTTPServer):
    """Each of `replies` is a list of blocks. Like the real service, it refuses a thinking block that was altered."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests, self.rejected = [], [], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def sent(self):
        """All that was sent since the last call, as one text."""
        requests, self.requests = self.requests, []
        return json.dumps(requests, ensure_ascii=False)

    def close(self):
        self.shutdown()
        self.server_close()
