// @ts-check
// The scenario with node-postgres.
const { hash } = require("node:crypto");
const { once } = require("node:events");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const { Client, Query } = require("pg");
const copyStreams = require("pg-copy-streams");
const Cursor = require("pg-cursor");
const s = require("./scenario.js");

const client = new Client(s.url);
const other = new Client(s.url);

/** @type {(sql: string, values?: unknown[]) => Promise<unknown>} */
const one = async (sql, values) => Object.values((await client.query(sql, values)).rows[0])[0];

/** @type {(sql: string) => Promise<unknown[]>} */
const fails = async (sql) => [await one(sql).catch((error) => error.code), await one("select 1")];

/** @type {(name: string, sql: string) => Promise<string[]>} */
const repeat = async (name, sql) => {
  const query = { text: sql, ...(s.unnamed ? { queryMode: "extended" } : { name }) };
  const fetchRow = async () => (await client.query(query)).rows[0];
  const outside = await s.sevenPeople(fetchRow);
  await client.query("begin");
  return outside.concat(await s.sevenPeople(fetchRow).finally(() => client.query("commit")));
};

/** @type {(sql: string, values: number[]) => Promise<Record<string, any>[]>} */
const fetchRows = async (sql, values) => {
  const name = s.unnamed ? undefined : hash("md5", sql);
  return (await client.query({ text: sql, values, name })).rows;
};

/** @type {Record<string, () => Promise<unknown[]>>} */
const steps = {
  parameter: async () => [await one("select $1::int + 1", [41])],
  ask: async () => [`{"id": ${(await one("select * from nl.ask($1)", [process.env.QUESTION])).id}}`],
  error: () => fails("select missing"),
  async rollback() {
    await client.query("begin");
    await client.query("insert into undone values ($1)", [1]);
    const before = await one("select count(*) from undone");
    await client.query("rollback");
    return [before, await one("select count(*) from undone")];
  },
  async copy() {
    await pipeline(Readable.from(["a\nb\nc\n"]), client.query(copyStreams.from("copy copied from stdin")));
    return (await text(client.query(copyStreams.to("copy copied to stdout")))).trim().split("\n");
  },
  async notify() {
    const payload = once(client, "notification").then(([news]) => news.payload);
    await client.query("listen news");
    await other.query("notify news, 'hello'");
    return [await Promise.race([payload, s.noNotification()])];
  },
  async cancel() {
    const sleeper = client.query(new Query("select pg_sleep(60)"));
    const failed = once(sleeper, "error");
    await other.query("call await_sleeper()");
    /** @type {any} */ (new Client(s.url)).cancel(client, sleeper);
    return [(await failed)[0].code, await one("select 1")];
  },
  async setting() {
    await client.query("set nl.k = 3");
    return [await one("show nl.k")];
  },
  prepared: () => repeat("people", s.selectPeople),
  question: () => repeat("question", s.askPeople),
  async cursor() {
    const cursor = client.query(new Cursor(s.askNumbers));
    const rows = [...(await cursor.read(2)), ...(await cursor.read(2)), ...(await cursor.read(2))];
    await cursor.close();
    return rows.map((row) => row.n);
  },
  inspect: async () => [await one(s.askForSql), await one(s.askForSql), await one("show nl.last")],
  unanswerable: () => fails(s.askInVain),
  ...s.scripts(fetchRows, async (body) => {
    await client.query("begin");
    await body(fetchRows);
    await client.query("commit");
  }),
};

Promise.all([client.connect(), other.connect()]).then(() => s.play(steps));
