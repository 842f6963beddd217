"""What the Python clients share. scenario_test.go says what each step must give."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

URL: str = os.environ["URL"]
UNNAMED: bool = os.environ["UNNAMED"] == "true"
PATIENCE: float = int(os.environ["PATIENCE_MS"]) / 1000
QUESTION: str = os.environ["QUESTION"]
RUNS: int = 7

SELECT_PEOPLE: str = "select * from people"
ASK_PEOPLE: str = "-- nl: who is there?"
ASK_NUMBERS: str = "-- nl: which numbers are there?"
ASK_FOR_SQL: str = "-- nl-sql: which numbers are there?"
ASK_IN_VAIN: str = "-- nl: will it rain?"
INSPECT: list[str] = [ASK_FOR_SQL, ASK_FOR_SQL, "show nl.last"]

type Lines = Iterable[object]


def person(row: Sequence[Any]) -> str:
    """Spell a row of people, whose values must have Python's own types."""
    assert [type(value) for value in row] == [int, str, Decimal, datetime, bool, type(None)], row
    return f"{row[0]}|{row[1]}|{row[2]}|{row[3].isoformat()}|{str(row[4]).lower()}|null"


def scripts(
    fetch: Callable[[str, int], Iterable[Mapping[str, Any]]], transaction: Callable[[], AbstractContextManager[Any]]
) -> dict[str, Callable[[], Lines]]:
    """Make the steps about repair, given how the driver runs one statement and commits a transaction."""

    def take(step: str) -> Lines:
        with nullcontext() if step == "repair" else transaction():
            for sql in os.environ[f"SCRIPT_{step}"].splitlines():
                try:
                    for row in fetch(sql, 7):
                        yield person([row[label] for label in ("id", "nmae", "balance", "joined", "active", "nickname")])
                except Exception as error:
                    yield getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or repr(error)

    return {step: partial(take, step) for step in ("repair", "repair_refused", "repair_committed")}


def play(steps: Mapping[str, Callable[[], Lines]]) -> None:
    """Take the steps that the arguments name, and print their lines."""
    for step in sys.argv[1:]:
        try:
            for line in steps[step]():
                print(f"{step}: {line}", flush=True)
        except Exception as error:
            print(f"{step}: {error!r}", flush=True)
