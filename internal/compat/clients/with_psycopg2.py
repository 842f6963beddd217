"""The scenario with psycopg 2."""

import io
import json
import select
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg2
from psycopg2.extras import RealDictCursor, execute_batch
from scenario import ASK_FOR_SQL, ASK_IN_VAIN, ASK_PEOPLE, INSPECT, PATIENCE, QUESTION, RUNS, SELECT_PEOPLE, URL, Lines, person, play, scripts

conn, other = psycopg2.connect(URL), psycopg2.connect(URL)
conn.autocommit = other.autocommit = True
cur = conn.cursor()


def row(sql: str, *values: object) -> Any:
    cur.execute(sql, values or None)
    return cur.fetchone()


@contextmanager
def transaction() -> Iterator[None]:
    """Run in the driver's default mode, in which it sends BEGIN itself."""
    conn.autocommit = False
    try:
        yield
    finally:
        conn.rollback()
        conn.autocommit = True


def fails(sql: str) -> Lines:
    try:
        cur.execute(sql)
    except psycopg2.Error as error:
        yield error.pgcode
    yield from row("select 1")


def rollback() -> Lines:
    with transaction():
        cur.execute("insert into undone values (1)")
        yield from row("select count(*) from undone")
    yield from row("select count(*) from undone")


def copy() -> Lines:
    out = io.StringIO()
    cur.copy_from(io.StringIO("a\nb\nc\n"), "copied")
    cur.copy_to(out, "copied")
    return out.getvalue().split()


def notify() -> Lines:
    cur.execute("listen news")
    other.cursor().execute("notify news, 'hello'")
    while not conn.notifies and select.select([conn], [], [], PATIENCE)[0]:
        conn.poll()
    return [news.payload for news in conn.notifies] or ["no notification"]


def cancel() -> Lines:
    with ThreadPoolExecutor() as pool:
        sleeper = pool.submit(list, fails("select pg_sleep(60)"))
        other.cursor().execute("call await_sleeper()")
        conn.cancel()
        return sleeper.result()


def batch() -> Lines:
    execute_batch(cur, "insert into batched values (%s)", [(1,), (2,), (3,)])
    yield from row("select sum(n) from batched")


def setting() -> Lines:
    cur.execute("set nl.k = 3")
    yield from row("show nl.k")


def repeat(sql: str) -> Lines:
    yield from (person(row(sql)) for _ in range(RUNS))
    with transaction():
        yield from (person(row(sql)) for _ in range(RUNS))


def cursor() -> Lines:
    with transaction(), conn.cursor("c") as numbers:
        numbers.itersize = 2
        numbers.execute(row(ASK_FOR_SQL)[0])
        yield from (n for (n,) in numbers)


def fetch(sql: str, value: int) -> list[Any]:
    rows = conn.cursor(cursor_factory=RealDictCursor)
    rows.execute(sql.replace("$1", "%s"), [value])
    return rows.fetchall() if rows.description else []


@contextmanager
def committed() -> Iterator[None]:
    with transaction():
        yield
        conn.commit()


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
    "ask": lambda: map(json.dumps, row("select * from nl.ask(%s)", QUESTION)),
    "inspect": lambda: [row(sql)[0] for sql in INSPECT],
    "unanswerable": lambda: fails(ASK_IN_VAIN),
    **scripts(fetch, committed),
})
