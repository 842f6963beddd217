"""What the Python clients share. scenario_test.go says what each step must give."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

URL: str = os.environ["URL"]
UNNAMED: bool = os.environ["UNNAMED"] == "true"
PATIENCE: float = int(os.environ["PATIENCE_MS"]) / 1000
RUNS: int = 7

SELECT_PEOPLE: str = "select * from people"
ASK_PEOPLE: str = "-- nl: who is there?"
ASK_NUMBERS: str = "-- nl: which numbers are there?"
ASK_FOR_SQL: str = "-- nl-sql: which numbers are there?"
ASK_IN_VAIN: str = "-- nl: will it rain?"

Lines = Iterable[object]


def person(row: Sequence[Any]) -> str:
    """Spell a row of people, whose values must have Python's own types."""
    assert [type(value) for value in row] == [int, str, Decimal, datetime, bool, type(None)], row
    return f"{row[0]}|{row[1]}|{row[2]}|{row[3].isoformat()}|{str(row[4]).lower()}|null"


def play(steps: Mapping[str, Callable[[], Lines]]) -> None:
    """Take the steps that the arguments name, and print their lines."""
    for step in sys.argv[1:]:
        try:
            for line in steps[step]():
                print(f"{step}: {line}", flush=True)
        except Exception as error:
            print(f"{step}: {error!r}", flush=True)
