"""What it costs to refuse an input past each limit, and how cost grows with inputs below them."""

import gzip
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import XHSC, Usage, measure, show

POD = "from std.nvidia import dgx_h100, superpod\nfrom std.models import llama3_8b\n"
SERVER = POD + "system = dgx_h100\n"
MATRIX = SERVER + 'workload w: sparse_lu { matrix = "data" }'
REQUESTS = SERVER + 'workload w: serving { model = llama3_8b; requests = "data"; plan { tp = 1; max_batch = 64 } }'
TRACE = SERVER + 'workload w: trace { chakra = "data" }'
WORKFLOW = SERVER + 'workload w: tasks { file = "data" }'
BANNER = "%%MatrixMarket matrix coordinate pattern symmetric\n"

# A file is its text, its bytes, or a number of zeros.
Files = dict[str, str | bytes | int]


def run_on(files: Files, *flags: str, status: int = 0, repeats: int = 1) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, content in files.items():
            with (folder / path).open("wb") as file:
                if isinstance(content, int):
                    file.truncate(content)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
        return measure([XHSC, "design.xhs", "-j1", *flags], repeats, folder, status)


def spec(text: str, data: str | bytes | int | None = None) -> Files:
    return {"design.xhs": text} | ({} if data is None else {"data": data})


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def chakra_chain(nodes: int) -> bytes:
    """Compute nodes of a microsecond each, every one after the one before."""
    records = [b"\x0a\x050.0.4"]
    records += [
        b"\x08" + varint(i) + b"\x18\x04" + (b"\x28" + varint(i - 1) if i else b"") + b"\x38\x01" for i in range(nodes)
    ]
    return b"".join(varint(len(record)) + record for record in records)


def tasks(count: int, edges: str = "") -> Files:
    return spec(f"{SERVER}workload w: tasks {{ task t[i in 0..<{count}] {{ time = 1 ms }}; {edges} }}")


def past_the_limits() -> dict[str, Files]:
    zeros = gzip.compress(bytes(100_000_000))
    arrow = BANNER + "50000 50000 50000\n" + "".join(f"{i} 1\n" for i in range(1, 50_001))
    imports: Files = {f"{i}.xhs": f'import "{i + 1}.xhs"' for i in range(100)}
    doubling = "fn f0(x: int) = x\n" + "".join(f"fn f{i + 1}(x: int) = f{i}(x) + f{i}(x + 1)\n" for i in range(40))
    return {
        "a spec of 1.5 GB": {"design.xhs": 1_500_000_000},
        "a data file of 10 GB": spec(MATRIX, 10_000_000_000),
        "a gzip file that inflates to 10 GB": spec(MATRIX, zeros * 100),
        "a million nested brackets": spec("let a = " + "(" * 1_000_000 + "1" + ")" * 1_000_000),
        "a million chained operators": spec("let a = 1" + " + 1" * 1_000_000),
        "a million nested arrays of JSON": spec(WORKFLOW, "[" * 1_000_000),
        "a chain of 5,000 definitions": spec("".join(f"let a{i} = a{i + 1}\n" for i in range(5000)) + "let a5000 = 1"),
        "imports 100 deep": spec('import "0.xhs"') | imports,
        "a list of 10^12 numbers": spec("report a = len([i for i in 1..1e12])"),
        "10^12 steps in nested lists": spec("report a = sum([sum([i * j for j in 1..1e6]) for i in 1..1e6])"),
        "10^12 steps in calls": spec(doubling + "report a = f40(1)"),
        "10^15 parts": spec(POD + "cluster c { part servers[1e15] = dgx_h100 }\nsystem = c"),
        "10^9 servers under one fabric": spec(POD + "system = superpod(nodes = 1e9)"),
        "10^12 links": spec(
            "protocol p { bandwidth = 1 GB/s }\nswitch s { port p[1e6] = p }\n"
            "rack r { part s[1e6] = s\n"
            "for i in 0..<1e6 { for j in 0..<1e6 { link s[i].p[j] -- s[j].p[i] } } }\nsystem = r"
        ),
        "10^9 tasks": tasks(10**9),
        "10^10 edges": tasks(100_000, "edge t -> t"),
        "a matrix of 10^9 rows": spec(MATRIX, BANNER + "1000000000 1000000000 0\n"),
        "a factor of 10^9 entries": spec(MATRIX.replace('"data"', '"data"; ordering = natural'), arrow),
        "a trace of 60 million nodes": spec(TRACE) | {"data.0.et": chakra_chain(0) + b"\x02\x18\x04" * 60_000_000},
    }


def run_refusals() -> None:
    for name, files in past_the_limits().items():
        usage = run_on(files, "--simulate", "--json", status=1)
        codes = {fault["code"] for fault in json.loads(usage.output)["diagnostics"]}
        if "limit" not in codes:
            raise SystemExit(f"{name} drew {codes}, not `limit`")
        show(name, usage.cpu_seconds, "s", at_most=1)
        show("  its memory", usage.megabytes, "MB", at_most=1000)


def workflow(count: int) -> Files:
    steps = [{"name": f"t{i}", "runtimeInSeconds": 1, "parents": [f"t{i - 20}"] * (i >= 20)} for i in range(count)]
    return spec(WORKFLOW, json.dumps({"schemaVersion": "1.4", "workflow": {"tasks": steps}}))


def requests(count: int) -> Files:
    return spec(REQUESTS, "timestamp,input_tokens,output_tokens\n" + "".join(f"{i},500,20\n" for i in range(count)))


def band(rows: int) -> Files:
    return spec(MATRIX, f"{BANNER}{rows} {rows} {rows - 1}\n" + "".join(f"{i + 1} {i}\n" for i in range(1, rows)))


def links(count: int) -> Files:
    return spec(
        "protocol p { bandwidth = 1 GB/s }\nswitch s { port p[2] = p }\n"
        f"cluster c {{ part s[{count}] = s; for i in 1..<{count} {{ link s[i - 1].p[0] -- s[i].p[1] }} }}\nsystem = c"
    )


# Each input with the smaller of its two sizes.
GROWING: dict[str, tuple[int, Callable[[int], Files]]] = {
    "definitions": (10_000, lambda n: spec("".join(f"let a{i} = {i} * 2 GB\n" for i in range(n)))),
    "reports": (2_000, lambda n: spec("".join(f"report a{i} = {i}\n" for i in range(n)))),
    "members of a body": (
        2_000,
        lambda n: spec("nic n {}\ncluster c {\n" + "".join(f"part a{i} = n\n" for i in range(n)) + "}\nsystem = c"),
    ),
    "templates": (
        1_000,
        lambda n: spec(
            f"node n(i: int) {{ base_power = i * 1 W }}\ncluster c {{ part a = [n(i) for i in 1..{n}] }}\nsystem = c"
        ),
    ),
    "imported files": (
        500,
        lambda n: (
            spec("".join(f'import "{i}.xhs"\n' for i in range(n))) | {f"{i}.xhs": f"let a{i} = 1" for i in range(n)}
        ),
    ),
    "list entries": (150_000, lambda n: spec(f"report a = sum([2 * i for i in 1..{n}])")),
    "links": (10_000, links),
    "written tasks": (20_000, tasks),
    "workflow tasks": (20_000, workflow),
    "trace nodes": (200_000, lambda n: spec(TRACE) | {"data.0.et": chakra_chain(n)}),
    "requests": (50_000, requests),
    "matrix rows": (100_000, band),
}


def run_growth() -> None:
    for name, (size, make) in GROWING.items():
        small, large = (run_on(make(n), "--simulate", repeats=3) for n in (size, 10 * size))
        show(f"{10 * size:,} {name}", large.cpu_seconds, "s")
        show("  its time over that of a tenth as many", large.cpu_seconds / small.cpu_seconds, "times", at_most=15)
        show("  its memory over that of a tenth", large.megabytes / small.megabytes, "times", at_most=15)
