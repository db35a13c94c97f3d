"""Runs clang-tidy on every compiled source file, skipping those whose content and headers passed before.

usage: tidy.py CLANG_TIDY BUILD PASSED [FOLDER]
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def project_dependencies(build: Path) -> dict[str, list[Path]]:
    """The project's files that each object file was compiled from, as Ninja recorded them."""
    listing = subprocess.run(["ninja", "-C", build, "-t", "deps"], check=True, capture_output=True, text=True).stdout
    found: dict[str, list[Path]] = {}
    current: list[Path] = []
    for line in listing.splitlines():
        if line and not line.startswith(" "):
            current = found.setdefault(str(build / line.split(":")[0]), [])
        elif line:
            path = Path(os.path.normpath(build / line.strip()))
            if path.is_relative_to(ROOT):
                current.append(path)
    return found


def main() -> int:
    program, build, passed = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    passed.mkdir(parents=True, exist_ok=True)
    dependencies = project_dependencies(build)
    # The environment's g++ finds its libraries' headers unasked, so the compile commands do not name them.
    tidy = [program, "--quiet", "-p", str(build), f"--extra-arg=-isystem{os.environ['CONDA_PREFIX']}/include"]

    def check(entry: dict[str, str]) -> bool:
        digest = hashlib.sha256(entry["command"].replace(str(ROOT), "").encode())
        for path in [ROOT / ".clang-tidy", Path(entry["file"]), *sorted(dependencies[str(build / entry["output"])])]:
            digest.update(path.read_bytes().replace(bytes(ROOT), b""))
        stamp = passed / digest.hexdigest()
        if stamp.exists():
            return True
        run = subprocess.run([*tidy, entry["file"]], capture_output=True, text=True)
        if run.returncode == 0:
            stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    entries = json.loads((build / "compile_commands.json").read_text())
    folder = ROOT.joinpath(*sys.argv[4:])
    ours = [
        entry for entry in entries if (file := Path(entry["file"])).is_relative_to(folder) and build not in file.parents
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, ours))) else 1


if __name__ == "__main__":
    sys.exit(main())
