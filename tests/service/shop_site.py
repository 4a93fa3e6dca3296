"""A shop's own site on loopback, and a service that allows its origin."""

import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.service.serving import serving
from tests.support import ROOT, Script

KEY = {"Authorization": "Bearer sesame"}
RATE_LIMIT = 8
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="80" height="80"><circle r="60"/></svg>'
# Its styles would hide the chat's text if they reached it.
PAGE = """<!doctype html><meta name="viewport" content="width=device-width">
<style>p, li, button {{ display: none }}</style>
<h1>{name}</h1><a href="index.html">Home</a>
<script src="{service}/page/embed.js" data-title="Ask us"></script>"""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def shop_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        kettle = {"title": "Steel kettle", "price": "24.00"}
        links = {"link": f"{origin}/kettle.html", "image": f"{origin}/kettle.svg"}
        (folder / "catalog.json").write_text(json.dumps([kettle | links]))
        (folder / "kettle.svg").write_text(PICTURE)
        (folder / "taxonomy.txt").write_text("Food > Fruit > pear\nHome > Kettles\n")
        script = Script.of(folder / "script", picks=[["", "Yes"]], log=False)
        flags = [*script.flags, "--catalog", folder / "catalog.json", "--key", "sesame"]
        flags += ["--allow-origin", f"{origin}/any/page", "--rate-limit", RATE_LIMIT]
        flags += ["--allow-origin", "HTTPS://Bücher.example:443/"]
        flags += ["--taxonomy", folder / "taxonomy.txt", "--currency", "$"]
        own = {"SHOPTALK_CACHE": str(folder / "cache"), "PYTHONPATH": str(ROOT)}
        try:
            with serving(*flags, env=os.environ | own) as (_, client):
                service = str(client.base_url).rstrip("/")
                for name in ("index", "kettle"):
                    (folder / f"{name}.html").write_text(PAGE.format(name=name, service=service))
                yield SimpleNamespace(origin=origin, service=service, client=client)
        finally:
            site.shutdown()
