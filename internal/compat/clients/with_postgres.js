// @ts-check
// The scenario with Postgres.js.
/** @import { PendingQuery, Row, Sql } from "postgres" */
const assert = require("node:assert");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const postgres = require("postgres").default;
const s = require("./scenario.js");

// It prints notices unless it is given somewhere else to put them.
const connect = () => postgres(s.url, { max: 1, prepare: !s.unnamed, onnotice() {} });
const sql = connect();
const other = connect();

/** @type {(query: Promise<readonly object[]>) => Promise<unknown>} */
const one = async (query) => Object.values((await query)[0])[0];

/** @type {(query: Promise<readonly object[]>) => Promise<unknown[]>} */
const fails = async (query) => [await one(query).catch((error) => error.code), await one(sql`select 1`)];

/**
 * Sends a string as a tagged template would be sent.
 * @type {(on: Pick<Sql, "unsafe">, query: string) => PendingQuery<Row[]>}
 */
const extended = (on, query) => on.unsafe(query, [], /** @type {{}} */ ({ prepare: true, simple: false }));

/** @type {(query: string) => Promise<string[]>} */
const repeat = async (query) => [
  ...(await s.sevenPeople(async () => (await extended(sql, query))[0])),
  ...(await sql.begin((tx) => s.sevenPeople(async () => (await extended(tx, query))[0]))),
];

/** @type {(on: Pick<Sql, "unsafe">) => (query: string, values: number[]) => Promise<Row[]>} */
const fetchOn = (on) => (query, values) => on.unsafe(query, values, { prepare: true });

s.play({
  parameter: async () => [await one(sql`select ${41}::int + 1`)],
  ask: async () => [`{"id": ${(await one(sql`select * from nl.ask(${String(process.env.QUESTION)})`)).id}}`],
  error: () => fails(sql`select missing, ${1}::int`),
  async rollback() {
    await sql`begin`;
    await sql`insert into undone values (${1})`;
    const before = await one(sql`select count(*) from undone`);
    await sql`rollback`;
    return [before, await one(sql`select count(*) from undone`)];
  },
  async copy() {
    await pipeline(Readable.from(["a\nb\nc\n"]), await sql`copy copied from stdin`.writable());
    return (await text(await sql`copy copied to stdout`.readable())).trim().split("\n");
  },
  async notify() {
    const payload = new Promise((resolve, reject) => {
      sql.listen("news", resolve).then(() => other.notify("news", "hello")).catch(reject);
    });
    return [await Promise.race([payload, s.noNotification()])];
  },
  async cancel() {
    const sleeper = sql`select pg_sleep(60)`.execute();
    const outcome = fails(sleeper);
    await other`call await_sleeper()`;
    sleeper.cancel();
    return outcome;
  },
  async batch() {
    await sql.begin((tx) => [1, 2, 3].map((n) => tx`insert into batched values (${n})`));
    return [await one(sql`select sum(n) from batched`)];
  },
  async setting() {
    await sql`set nl.k = 3`;
    return [await one(sql`show nl.k`)];
  },
  prepared: () => repeat(s.selectPeople),
  question: () => repeat(s.askPeople),
  async cursor() {
    const numbers = [];
    for await (const rows of extended(sql, s.askNumbers).cursor(2)) numbers.push(...rows.map((row) => row.n));
    return numbers;
  },
  pipeline: () => Promise.all([one(sql`select 1`), sql`/* nl: who is there? */`.then(([row]) => s.person(row)), one(sql`select 2`)]),
  inspect: async () => [await one(extended(sql, s.askForSql)), await one(extended(sql, s.askForSql)), await one(sql`show nl.last`)],
  unanswerable: () => fails(extended(sql, s.askInVain)),
  // Once a statement has failed, begin rolls back and throws that error again, even if it was caught.
  ...s.scripts(fetchOn(sql), (body) => sql.begin((tx) => body(fetchOn(tx))).catch((error) => assert.equal(error.code, "42P01"))),
});
