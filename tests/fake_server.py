"""A chat server on loopback that can misbehave. `react(handler, body)` returns True if it answered."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": "served", "owned_by": self.server.software}]})

    def do_HEAD(self):
        self.reply(404, {}, X_Error_Code="RepoNotFound")  # as a model hub does

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        with contextlib.suppress(ConnectionError):
            if not self.server.react(self, body):
                choice = {"message": {"content": self.server.text}}
                if body.get("logprobs") and self.server.logprobs:
                    tops = [
                        {"token": token, "logprob": p} for token, p in self.server.logprobs.items()
                    ]
                    choice["logprobs"] = {"content": [{"top_logprobs": tops}]}
                self.reply(200, {"choices": [choice]})

    def say(self, content, tokens=(), **message):
        """`tokens` has, for each written token, itself, its log-probability and its rivals'."""
        places = [
            {
                "token": token,
                "logprob": logprob,
                "top_logprobs": [{"token": rival, "logprob": p} for rival, p in rivals.items()],
            }
            for token, logprob, rivals in tokens
        ]
        choice = {"message": {"content": content, **message}, "logprobs": {"content": places}}
        return self.reply(200, {"choices": [choice]})

    def reply(self, status, body, **headers):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)
        return True

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    def __init__(self, text="2", logprobs=None, react=lambda *_: False, software="other"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.text, self.logprobs, self.react, self.bodies = text, logprobs, react, []
        self.software = software
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
