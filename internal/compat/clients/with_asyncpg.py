"""The scenario with asyncpg."""

import asyncio
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import asyncpg
from scenario import ASK_IN_VAIN, ASK_NUMBERS, ASK_PEOPLE, INSPECT, PATIENCE, QUESTION, RUNS, SELECT_PEOPLE, UNNAMED, URL, Lines, person, play, scripts

run = asyncio.new_event_loop().run_until_complete
options: dict[str, Any] = {"statement_cache_size": 0} if UNNAMED else {}
conn, other = run(asyncpg.connect(URL, **options)), run(asyncpg.connect(URL))


async def parameter() -> Lines:
    return [await conn.fetchval("select $1::int + 1", 41)]


async def fails(sql: str) -> Lines:
    try:
        return list(await conn.fetch(sql))
    except asyncpg.PostgresError as error:
        return [error.sqlstate, await conn.fetchval("select 1")]


async def rollback() -> Lines:
    transaction = conn.transaction()
    await transaction.start()
    await conn.execute("insert into undone values (1)")
    before = await conn.fetchval("select count(*) from undone")
    await transaction.rollback()
    return [before, await conn.fetchval("select count(*) from undone")]


async def copy() -> Lines:
    out = io.BytesIO()
    await conn.copy_records_to_table("copied", records=[("a",), ("b",), ("c",)])
    await conn.copy_from_table("copied", output=out)
    return out.getvalue().decode().split()


async def notify() -> Lines:
    payloads: asyncio.Queue[str] = asyncio.Queue()
    await conn.add_listener("news", lambda *event: payloads.put_nowait(event[-1]))
    await other.execute("notify news, 'hello'")
    return [await asyncio.wait_for(payloads.get(), PATIENCE)]


async def cancel() -> Lines:
    sleeper = asyncio.create_task(conn.execute("select pg_sleep(60)"))
    await other.execute("call await_sleeper()")
    sleeper.cancel()
    await asyncio.wait([sleeper])
    # asyncpg keeps the server's 57014 to itself. Only a cancel that arrived frees the connection this soon.
    return [await asyncio.wait_for(conn.fetchval("select 1"), PATIENCE)]


async def batch() -> Lines:
    await conn.executemany("insert into batched values ($1)", [(1,), (2,), (3,)])
    return [await conn.fetchval("select sum(n) from batched")]


async def setting() -> Lines:
    await conn.execute("set nl.k = 3")
    return [await conn.fetchval("show nl.k")]


async def repeat(sql: str) -> Lines:
    outside = [person(await conn.fetchrow(sql)) for _ in range(RUNS)]
    async with conn.transaction():
        return outside + [person(await conn.fetchrow(sql)) for _ in range(RUNS)]


async def cursor() -> Lines:
    async with conn.transaction():
        return [n async for (n,) in conn.cursor(ASK_NUMBERS, prefetch=2)]


@contextmanager
def committed() -> Iterator[None]:
    transaction = conn.transaction()
    run(transaction.start())
    yield
    run(transaction.commit())


play({
    "parameter": lambda: run(parameter()),
    "error": lambda: run(fails("select missing")),
    "rollback": lambda: run(rollback()),
    "copy": lambda: run(copy()),
    "notify": lambda: run(notify()),
    "cancel": lambda: run(cancel()),
    "batch": lambda: run(batch()),
    "setting": lambda: run(setting()),
    "prepared": lambda: run(repeat(SELECT_PEOPLE)),
    "question": lambda: run(repeat(ASK_PEOPLE)),
    "cursor": lambda: run(cursor()),
    "ask": lambda: run(conn.fetchrow("select * from nl.ask($1)", QUESTION)),
    "inspect": lambda: [run(conn.fetchval(sql)) for sql in INSPECT],
    "unanswerable": lambda: run(fails(ASK_IN_VAIN)),
    **scripts(lambda sql, value: run(conn.fetch(sql, value)), committed),
})
