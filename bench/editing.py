"""The language server on a spec of 1,000 lines and 131,072 GPUs."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from harness import XHSC, show

DOCUMENT = {"uri": "untitled:design"}


def long_spec() -> str:
    lines = [
        "from std.models import llama3_405b",
        "from std.nvidia import h100_sxm, hgx, superpod",
        "let edited = 0",
        "let typed = h100_sxm",
    ]
    for i in range(124):
        lines += [
            f"/// Variant {i}.",
            f"accelerator chip{i}: h100_sxm {{",
            f"  power = {500 + i} W",
            f"  cost = {20_000 + i} USD * (1 + {i}%)",
            "}",
            f"node server{i}(gpu: accelerator = chip{i}): hgx(gpu) {{",
            f"  base_cost = super.base_cost + {i} USD",
            "}",
        ]
    return "\n".join(
        [
            *lines,
            "system = superpod(server7, 16_384)",
            "workload w: training {",
            "  model = llama3_405b; sequence = 8192; global_batch = 16_384",
            "}",
        ]
    )


class Client:
    def __init__(self) -> None:
        self.server = subprocess.Popen([XHSC, "--lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, method: str, params: Any, answered: bool = True, request: bool = True) -> tuple[float, Any]:
        """The milliseconds until the next message, and that message."""
        assert self.server.stdin and self.server.stdout
        body = json.dumps(
            {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": 1} if request else {})
        ).encode()
        start = time.monotonic()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()
        if not answered:
            return 0, None
        length = int(self.server.stdout.readline().split()[1])
        self.server.stdout.readline()
        reply = self.server.stdout.read(length)
        return 1000 * (time.monotonic() - start), json.loads(reply)

    def edit(self, number: int) -> float:
        line = {"start": {"line": 2, "character": 13}, "end": {"line": 2, "character": 99}}
        change = {"textDocument": DOCUMENT, "contentChanges": [{"range": line, "text": str(number)}]}
        milliseconds, published = self.send("textDocument/didChange", change, request=False)
        assert published["params"]["diagnostics"] == [], published
        return milliseconds

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def run(edits: int = 10_000) -> None:
    client = Client()
    client.send("initialize", {})
    client.send("initialized", {}, answered=False, request=False)
    client.send("textDocument/didOpen", {"textDocument": DOCUMENT | {"text": long_spec()}}, request=False)
    show("from an edit to its diagnostics", statistics.median(map(client.edit, range(100))), "ms", at_most=50)
    place = {"textDocument": DOCUMENT, "position": {"line": 3, "character": 14}}
    show(
        "a completion",
        statistics.median(client.send("textDocument/completion", place)[0] for _ in range(50)),
        "ms",
        at_most=20,
    )
    early = client.megabytes()
    for number in range(100, edits):
        client.edit(number)
    show("memory after 100 edits", early, "MB")
    show(f"  after {edits:,}, over that", client.megabytes() / early, at_most=1.1)
    client.server.kill()
