// @ts-check
// What the JavaScript clients share. scenario_test.go says what each step must give.
const assert = require("node:assert");

exports.url = String(process.env.URL);
exports.unnamed = process.env.UNNAMED === "true";

exports.selectPeople = "select * from people";
exports.askPeople = "-- nl: who is there?";
exports.askNumbers = "-- nl: which numbers are there?";
exports.askForSql = "-- nl-sql: which numbers are there?";
exports.askInVain = "-- nl: will it rain?";

/**
 * Spells a row of people, whose values must have JavaScript's own types. A numeric is a string.
 * @param {Record<string, any>} row
 * @returns {string}
 */
exports.person = ({ id, name, balance, joined, active, nickname }) => {
  assert.deepEqual([id, name, balance, active].map((value) => typeof value), ["number", "string", "string", "boolean"]);
  return `${id}|${name}|${balance}|${joined.toISOString().slice(0, 19)}|${active}|${nickname}`;
};

/**
 * @param {() => Promise<Record<string, any>>} fetchRow
 * @returns {Promise<string[]>}
 */
exports.sevenPeople = async (fetchRow) => {
  const lines = [];
  while (lines.length < 7) lines.push(exports.person(await fetchRow()));
  return lines;
};

/** @typedef {(sql: string, values: number[]) => Promise<readonly Record<string, any>[]>} Fetch */

/**
 * Makes the steps about repair, given how the driver runs one statement and commits a transaction.
 * @param {Fetch} fetch
 * @param {(body: (fetch: Fetch) => Promise<void>) => Promise<unknown>} commit
 * @returns {Record<string, () => Promise<string[]>>}
 */
exports.scripts = (fetch, commit) => {
  /** @type {(step: string) => Promise<string[]>} */
  const take = async (step) => {
    const lines = /** @type {string[]} */ ([]);
    const body = async (/** @type {Fetch} */ run) => {
      for (const sql of String(process.env[`SCRIPT_${step}`]).split("\n")) {
        const rows = await run(sql, [7]).catch((error) => void lines.push(error.code));
        for (const row of rows ?? []) lines.push(exports.person({ ...row, name: row.nmae }));
      }
    };
    await (step === "repair" ? body(fetch) : commit(body));
    return lines;
  };
  return Object.fromEntries(["repair", "repair_refused", "repair_committed"].map((step) => [step, () => take(step)]));
};

/** @returns {Promise<string>} */
exports.noNotification = () => require("node:timers/promises").setTimeout(Number(process.env.PATIENCE_MS), "no notification");

/**
 * Takes the steps that the arguments name, prints their lines and exits.
 * @param {Record<string, () => Promise<unknown[]>>} steps
 * @returns {Promise<never>}
 */
exports.play = async (steps) => {
  for (const step of process.argv.slice(2)) {
    for (const line of await steps[step]().catch((error) => [error])) console.log(`${step}: ${line}`);
  }
  await new Promise((flushed) => process.stdout.write("", flushed));
  process.exit();
};
