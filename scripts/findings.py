#!/usr/bin/env python3
"""Writes the tables of the examples' READMEs again: `scripts/findings.py [README...]`, after a build.

A table follows a line such as `<!-- table cost.xhs rows=pace columns=server cells=chat.cost_per_million_tokens -->`.
The names are columns of that spec's `--explore --csv`, and `rows` and `cells` may list several.
"""

import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE = re.compile(r"^(<!-- table (\S+) (.*) -->\n)(?:\|.*\n)*", re.MULTILINE)
Design = dict[str, str]


def show(cell: str, unit: str) -> str:
    """A figure to three digits, or a whole number as it is."""
    try:
        figure = float(cell)
    except ValueError:
        return cell
    if unit == "s" and figure < 1:
        figure, unit = figure * 1e3, "ms"
    elif unit == "B/s":
        figure, unit = figure * 8e-9, "Gb/s"
    elif unit == "W" and figure >= 1e6:
        figure, unit = figure / 1e6, "MW"
    rounded = figure if figure.is_integer() and not unit else float(f"{figure:.3g}")
    digits = f"{rounded:,.0f}" if rounded >= 1000 else f"{rounded:g}"
    return f"{digits}{unit[1:]}" if unit.startswith("1/") else f"{digits} {unit}".strip()


def designs_of(spec: Path) -> list[Design]:
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as file:
        call = [ROOT / "build/bin/xhsc", spec, "--explore", "--units", "--csv", file.name]
        subprocess.run([str(word) for word in call], check=True, stdout=subprocess.DEVNULL)
        with open(file.name, encoding="utf-8", newline="") as written:
            header, *rows = csv.reader(written)
    names, _, units = zip(*(title.removesuffix(")").partition(" (") for title in header), strict=True)
    return [dict(zip(names, map(show, row, units), strict=True)) for row in rows]


def table_of(designs: list[Design], settings: dict[str, str]) -> str:
    rows, cells, across = settings["rows"].split(","), settings["cells"].split(","), settings.get("columns", "")
    lines: dict[tuple[str, ...], Design] = {}
    for design in designs:
        line = lines.setdefault(tuple(design[name] for name in rows), {})
        if across:
            line[f"`{across}` {design[across]}"] = ", ".join(design[name] for name in cells if design[name])
        else:
            line |= {f"`{name}`": design[name] for name in cells}
    titles = list(dict.fromkeys(title for line in lines.values() for title in line))
    table = [[f"`{name}`" for name in rows] + titles, ["---"] * len(rows) + ["--:"] * len(titles)]
    table += [[*key, *(line.get(title) or "infeasible" for title in titles)] for key, line in lines.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in table)


def rewrite(page: Path) -> None:
    def written(found: re.Match[str]) -> str:
        settings = dict(setting.split("=") for setting in found[3].split())
        return found[1] + table_of(designs_of(page.parent / found[2]), settings)

    page.write_text(TABLE.sub(written, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(ROOT.glob("examples/**/README.md")):
        rewrite(page)
