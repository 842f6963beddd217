"""The scenario with psycopg 3."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.rows import dict_row
from scenario import ASK_FOR_SQL, ASK_IN_VAIN, ASK_PEOPLE, INSPECT, PATIENCE, QUESTION, RUNS, SELECT_PEOPLE, UNNAMED, URL, Lines, person, play, scripts

conn, other = psycopg.connect(URL, autocommit=True), psycopg.connect(URL, autocommit=True)
if UNNAMED:
    conn.prepare_threshold = None


def row(sql: str, *values: object, binary: bool = False) -> Any:
    return conn.execute(sql, values or None, binary=binary).fetchone()


def fails(sql: str) -> Lines:
    try:
        conn.execute(sql)
    except psycopg.Error as error:
        yield error.sqlstate
    yield from row("select 1")


def rollback() -> Lines:
    with conn.transaction(force_rollback=True):
        conn.execute("insert into undone values (1)")
        yield from row("select count(*) from undone")
    yield from row("select count(*) from undone")


def copy() -> Lines:
    with conn.cursor().copy("copy copied from stdin") as words:
        words.write("a\nb\nc\n")
    with conn.cursor().copy("copy copied to stdout") as words:
        return [word for (word,) in words.rows()]


def notify() -> Lines:
    conn.execute("listen news")
    other.execute("notify news, 'hello'")
    return [news.payload for news in conn.notifies(timeout=PATIENCE, stop_after=1)] or ["no notification"]


def cancel() -> Lines:
    with ThreadPoolExecutor() as pool:
        sleeper = pool.submit(list, fails("select pg_sleep(60)"))
        other.execute("call await_sleeper()")
        conn.cancel_safe()
        return sleeper.result()


def batch() -> Lines:
    conn.cursor().executemany("insert into batched values (%s)", [(1,), (2,), (3,)])
    yield from row("select sum(n) from batched")


def setting() -> Lines:
    conn.execute("set nl.k = 3")
    yield from row("show nl.k")


def repeat(sql: str) -> Lines:
    yield from (person(row(sql)) for _ in range(RUNS))
    with conn.transaction():
        yield from (person(row(sql, binary=True)) for _ in range(RUNS))


def cursor() -> Lines:
    with conn.transaction(), conn.cursor("c") as numbers:
        numbers.itersize = 2
        yield from (n for (n,) in numbers.execute(row(ASK_FOR_SQL)[0]))


def pipeline() -> Lines:
    with conn.pipeline():
        sent = [conn.execute(sql) for sql in ("select 1", ASK_PEOPLE, "select 2")]
    before, answer, after = (result.fetchall()[0] for result in sent)
    return [before[0], person(answer), after[0]]


def fetch(sql: str, value: int) -> list[Any]:
    rows = conn.cursor(row_factory=dict_row, binary=True).execute(sql.replace("$1", "%s"), [value])
    return rows.fetchall() if rows.description else []


@contextmanager
def committed() -> Iterator[None]:
    """Run in the driver's default mode, in which it sends BEGIN itself."""
    conn.autocommit = False
    yield
    conn.commit()
    conn.autocommit = True


play({
    "parameter": lambda: row("select %s::int + 1", 41),
    "error": lambda: fails("select missing"),
    "rollback": rollback,
    "copy": copy,
    "notify": notify,
    "cancel": cancel,
    "batch": batch,
    "setting": setting,
    "prepared": lambda: repeat(SELECT_PEOPLE),
    "question": lambda: repeat(ASK_PEOPLE),
    "cursor": cursor,
    "pipeline": pipeline,
    "ask": lambda: map(json.dumps, row("select * from nl.ask(%s)", QUESTION)),
    "inspect": lambda: [row(sql)[0] for sql in INSPECT],
    "unanswerable": lambda: fails(ASK_IN_VAIN),
    **scripts(fetch, committed),
})
