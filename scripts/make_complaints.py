#!/usr/bin/env python3
"""Makes nl-fix cases for `pgjury eval` by breaking the gold queries of questions.

usage: make_complaints.py postgres://USER@HOST:PORT < ask.jsonl > complaints.jsonl

Each case has one broken join, filter or grouping. It is kept if it runs and
gives other rows than the gold. It needs psql, and the cases' databases.
"""

import json
import random
import re
import subprocess
import sys
from typing import Any

JOIN = r"\bON\s+([\w.]+)\s*=\s*([\w.]+)"
WHERE = r"(\bWHERE\s+[\w.]+\s*)"
CLAUSE_END = r"(?=\s+(?:GROUP|ORDER|LIMIT)\b|\s*$)"

# By kind of fault: what the user notices, and the edits that cause it.
FAULTS: dict[str, tuple[str, list[tuple[str, str]]]] = {
    "join": (
        "the tables seem to be joined wrongly",
        [(JOIN, r"ON \1 <> \2"), (JOIN, r"ON \1 = \1"), (r"\bLEFT JOIN\b", "JOIN")],
    ),
    "filter": (
        "it keeps the wrong rows",
        [
            (WHERE + r"=", r"\1<>"),
            (WHERE + r">(?!=)", r"\1<"),
            (WHERE + r"<(?![=>])", r"\1>"),
            (r"\bNOT IN\b", "IN"),
            (r"(\bWHERE\b.*?)\bAND\b", r"\1OR"),
        ],
    ),
    "grouping": (
        "the groups come out wrong",
        [
            (r"\s+HAVING\b[^()]*\([^()]*\)[^()]*?" + CLAUSE_END, ""),
            (r"(\bHAVING\b.*?)>", r"\1<"),
            (r"\bcount\(\*\)(?=.*\bGROUP BY\s+([\w.]+))", r"count(DISTINCT \1)"),
            (r"\b(?:avg|max|min)\((?=.*\bGROUP BY\b)", "sum("),
        ],
    ),
}


def rows(server: str, database: str, sql: str) -> list[str] | None:
    """Returns the sorted rows of a read, or None if it fails."""
    setup = "SET default_transaction_read_only = on; SET statement_timeout = '5s'"
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", f"{server}/{database}", "-c", setup, "-c", sql]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 2:
        sys.exit(done.stderr.strip())
    return sorted(done.stdout.splitlines()) if done.returncode == 0 else None


def break_case(server: str, case: dict[str, Any]) -> dict[str, Any] | None:
    gold = case["gold"][0]
    edits = [(fault, edit) for fault, (_, some) in FAULTS.items() for edit in some]
    random.Random(case["id"]).shuffle(edits)
    for fault, (pattern, replacement) in edits:
        broken = re.sub(pattern, replacement, gold, count=1, flags=re.IGNORECASE | re.DOTALL)
        if broken == gold:
            continue
        wrong = rows(server, case["db"], broken)
        if wrong is not None and all(wrong != rows(server, case["db"], sql) for sql in case["gold"]):
            question = f"{case['question']} {case.get('evidence', '')}".strip()
            kept = {key: case[key] for key in ("db", "gold", "ordered", "split") if key in case}
            complaint = f"It should answer this, but {FAULTS[fault][0]}: {question}"
            return {"id": f"{case['id']}-{fault}", "broken": broken, "complaint": complaint, "cause": fault} | kept
    return None


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for line in sys.stdin.buffer:
        if line.strip() and (case := break_case(sys.argv[1], json.loads(line))):
            print(json.dumps(case))


if __name__ == "__main__":
    main()
