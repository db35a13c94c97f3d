"""seeds.py XHSC FOLDER: writes first inputs for each fuzz target, from the tests, the examples and XHS_DATA."""

import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 4000
BY_SUFFIX = {".xhs": "spec", ".csv": "requests", ".jsonl": "requests", ".mtx": "matrix", ".json": "documents"}
DATA = {
    "measurements": "*.csv",
    "nccl": "nccl/*.log",
    "requests": "requests/*",
    "matrix": "matrices/*",
    "documents": "huggingface/**/*.json",
    "chakra": "chakra/**/*.0.et",
}
OWN = {
    "measurements": ["gpu;dtype;m;n;k;seconds\nh100;bf16;64;64;64;0,001\n"],
    "nccl": ["#  Rank 0 Pid 1 on a device 0 [0x07] NVIDIA A100\n8 2 float sum -1 30.1 0.00 0.00 0 29.9 0.00 0.00 0\n"],
    "requests": ["timestamp,input_tokens,output_tokens\n25 Mar 2024 1:00:00.5 PM +01:00,1,2\n"],
    "messages": [
        '{"id":1,"method":"a","params":[]}\n{"method":"$/cancelRequest","params":{"id":1}}\n{"method":"exit"}'
    ],
    "slurm": [
        "SwitchName=a Nodes=r[1-2]n[01-04],x # a\nSwitchName=b Nodes=y \\\n LinkSpeed=4\nSwitchName=t Switches=a,b\n",
        "BlockName=a Nodes=n[1-18]\nBlockName=b Nodes=n[19-30]\nBlockSizes=18,36\n",
    ],
    "gpu_matrix": [
        "\tGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\nGPU0\t X \tNV18\tNV18\tPIX\t0-7\nGPU1\tNV18\t X \tNV18\tNODE\t0-7\n"
        "GPU2\tNV18\tNV18\t X \tSYS\t8-15\nNIC0\tPIX\tNODE\tSYS\t X \n"
    ],
    "infragraph": [
        "devices:\n- name: d\n  components: [{name: g, type: xpu}, {name: s, type: custom}]\n  links: [{name: l}]\n"
        "  connections: [g.0.l.s.0, g.1.l.s.0]\n"
    ],
    "documents": ['{"1": [0], "2": [0, 1]}'],
}


def from_cases() -> Iterator[tuple[str, bytes]]:
    for path in sorted((ROOT / "tests" / "cases").glob("*.cases")):
        common, *cases = ("\n" + path.read_text()).split("\n== ")
        for case in cases:
            spec, *files = case.split("\n-- ")
            yield "spec", spec.partition("\n")[2].replace('import "common.xhs"', common).encode()
            for name, _, content in (file.partition("\n") for file in files):
                yield BY_SUFFIX.get(Path(name).suffix, "requests"), content.encode()


def from_export(xhsc: str) -> Iterator[tuple[str, bytes]]:
    for op in ("all_reduce", "send_recv"):
        spec = "from std.nvidia import dgx_h100\nsystem = dgx_h100\n"
        spec += f"workload w: collective {{ op = {op}; size = 1 MB; ranks = 2 }}"
        with tempfile.TemporaryDirectory() as folder:
            command = [xhsc, "/dev/stdin", "--emit", "chakra", "-o", f"{folder}/t"]
            subprocess.run(command, input=spec.encode(), check=True, capture_output=True)
            yield "chakra", b"RANK".join(Path(f"{folder}/t.{rank}.et").read_bytes() for rank in (0, 1))


def from_graphs(xhsc: str) -> Iterator[tuple[str, bytes]]:
    parts = "protocol p { bandwidth = 1 GB/s }\naccelerator a { port n[4] = p }\nswitch s { port n[8] = p }\n"
    for topology in ("fat_tree(s)", "dragonfly(s)", "hyperx(s)", "torus([2, 2])"):
        spec = parts + f"cluster c {{ part g[4] = a; fabric f = {topology} over g.n }}\nsystem = c\n"
        command = [xhsc, "/dev/stdin", "--emit", "infragraph"]
        graph = subprocess.run(command, input=spec.encode(), check=True, capture_output=True).stdout
        yield from (("infragraph", content) for content in (graph, graph.partition(b"annotations:")[0]))


def from_files() -> Iterator[tuple[str, bytes]]:
    yield from (("spec", path.read_bytes()) for path in sorted((ROOT / "examples").rglob("*.xhs")))
    for target, pattern in DATA.items() if "XHS_DATA" in os.environ else ():
        for path in sorted(Path(os.environ["XHS_DATA"]).glob(pattern)):
            head = path.read_bytes()[:MOST_BYTES]
            yield target, head if target in ("chakra", "documents") else head.rpartition(b"\n")[0]


def main() -> None:
    own = [(target, content.encode()) for target, contents in OWN.items() for content in contents]
    packed = [("requests", gzip.compress(OWN["requests"][0].encode()))]
    for number, (target, content) in enumerate(
        [*own, *packed, *from_cases(), *from_export(sys.argv[1]), *from_graphs(sys.argv[1]), *from_files()]
    ):
        folder = Path(sys.argv[2]) / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main()
