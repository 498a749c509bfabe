"""Each generator's coverage of an NLI file, and how often a teacher agrees with its labels.

Usage: python benchmarks/generators.py DATA TEACHER [ROWS]
"""

import sys

import unshortcut
from unshortcut.data.reading import read
from unshortcut.data.splitting import sample
from unshortcut.evaluation.intervals import share_of
from unshortcut.generators.teacher import confirmed
from unshortcut.report.sections import figure

KINDS = """sample grammar argument-swap passive embedding modifier coordination fronting scramble
low-overlap clause typo swap""".split()


def main(path: str, teacher_name: str, rows: str = "100") -> None:
    data, teacher = read(path), unshortcut.load(teacher_name)
    data = data.having(sample(data.examples, 8000, 0))
    for kind in KINDS:
        built = unshortcut.build(kind, data, rows=int(rows))
        agreed = share_of(len(confirmed(built.data, teacher)), len(built.data))
        print(f"| `{kind}` | {built.coverage:.1f} | {figure(agreed)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
