// Follows Knex or TypeORM through a run: its connections, its statements and its transactions.
"use strict";

const { realpathSync } = require("node:fs");
const exchange = require("./exchange.cjs");
const files = require("./files.cjs");
const login = require("./login.cjs");

const { Refusal, cut, emit, framesOf, nextMessage, refuseAndExit, request } = exchange;

const MAX_DISTINCT_WRITES = 2000; // in one migration
const MAX_NAMED = 5;
const CHANGES_NOTHING = new RegExp(
  String.raw`^\s*(SELECT\b[^;]*\bFROM\b|SELECT\s+(@@|version|database|current_\w+)|SHOW\b|DESCRIBE\b` +
    String.raw`|PRAGMA\b|(RELEASE |ROLLBACK TO )?SAVEPOINT\b|SET TRANSACTION\b)[^;]*;?\s*$`,
  "i",
);
const BEGINS = /^\s*(BEGIN|START TRANSACTION)\b[\w ]*;?\s*$/i;
const ENDS = /^\s*(COMMIT|END|ROLLBACK)( TRANSACTION)?;?\s*$/i;
const COMMITS = /(^|;)\s*COMMIT\b|^\s*END\b/i;
const WRITES_ROWS = /^\s*(INSERT|UPDATE|DELETE|REPLACE|SELECT|WITH)\b/i;

const verified = new WeakSet(); // connections
const inTransaction = new WeakSet();
const allowed = new Set(); // statements that the worker has checked
const failedStatements = new WeakMap(); // an error -> its statement, and its message as the driver gave it
let isMuted = false;
// The last migration that was started. It stays here until the history has it.
let migration = null;

function main(load) {
  Error.stackTraceLimit = 50; // a migration's own frame lies below many of its tool's
  login.install();
  files.watch();
  return exchange.serve(load, { loadedFiles: files.digests, describe });
}

// Verifies a new connection of the driver's, and sets its timeouts.
async function connected(connection) {
  if (verified.has(connection)) return;
  verified.add(connection);
  if (!request.probe) return;
  const found = String(await login.ask(connection, request.probe));
  const isFile = login.engine === "sqlite";
  if (found !== (isFile ? realpathSync(request.login.database) : request.identity)) refuseOtherDatabase();
  for (const sql of request.setup) await login.ask(connection, sql);
  if (request.session_id) {
    emit("connected", { number: Number(await login.ask(connection, request.session_id)) });
  }
}

function refuseOtherDatabase() {
  refuseAndExit(
    "wrong_database",
    "The project's code connected by itself to another database than the configured one.",
    "Let a migration use the connection that it is given.",
  );
}

// The worker read the history from the table that the config seems to name. `key` is the config's word.
function expectTable(key, actual, assumed) {
  if (actual === assumed) return;
  throw new Refusal(
    "history_mismatch",
    `\`${request.config}\` sets ${key} to "${actual}", and devtools-mcp read "${assumed}" from its text.`,
    `Put the line \`// ${key}: "${actual}"\` at its top.`,
  );
}

function expectSchema(key, actual) {
  if (login.engine === "postgresql") expectTable(key, actual || "public", request.schema || "public");
}

function expectHistory(found, expected) {
  const disputed = [...found, ...expected].filter((name) => found.includes(name) !== expected.includes(name));
  if (disputed.length === 0) return;
  const names = disputed.slice(0, MAX_NAMED).join(", ");
  throw new Refusal(
    "history_mismatch",
    `The project's code and devtools-mcp disagree on the history: ${names}.`,
    "If the project migrates as it loads, move that to where the app starts serving. If it " +
      "sets a search path of its own, add `?schema=NAME` to the database's URLs. Then try again.",
  );
}

// The nodes of a graph, from those in the tool's order: the applied ones as they ran, and then the pending.
function inLine(nodes, history) {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const applied = history.filter((name) => byName.has(name)).map((name) => byName.get(name));
  const line = [...applied, ...nodes.filter((node) => !history.includes(node.name))];
  const lastApplied = nodes.findLastIndex((node) => history.includes(node.name));
  const late = nodes.filter((node, index) => index < lastApplied && !history.includes(node.name));
  const names = late.slice(0, MAX_NAMED).map((node) => node.name);
  return {
    nodes: line.map((node, index) => ({ ...node, parents: index ? [line[index - 1].name] : [] })),
    notes: late.length ? [`Out of order, as a later migration is already applied: ${names.join(", ")}.`] : [],
  };
}

// Around a migration's up() or down().
async function running(name, path, work) {
  emitForJournal("starting", { name, settled: true });
  const current = { path, isRunning: true, isAtomic: true, writes: new Map(), reported: new Set() };
  migration = current;
  try {
    const result = await work();
    const repeated = [...current.writes].filter(([, count]) => count > 1);
    emit("finished", { counts: Object.fromEntries(repeated.map(([sql, count]) => [shown(sql), count])) });
    return result;
  } finally {
    current.isRunning = false;
  }
}

// Reports a statement before it runs. Bound values are never reported: they may come from rows.
// `connection` is any object that stands for its session. `origin` is an Error made where it was built.
function executing(sql, connection, origin) {
  if (request.ask_first && !allowed.has(sql)) {
    emit("check", { sql, waits: true });
    nextMessage();
    allowed.add(sql);
  }
  if (isMuted || CHANGES_NOTHING.test(sql)) return;
  if (COMMITS.test(sql)) markNotAtomic();
  if (BEGINS.test(sql)) return void inTransaction.add(connection);
  if (ENDS.test(sql)) return void inTransaction.delete(connection);
  if (!migration?.isRunning && sql.includes(request.table)) {
    migration = null; // the tool has written its history
    return;
  }
  const commitsByItself = login.engine === "mysql" && !WRITES_ROWS.test(sql);
  if (commitsByItself || COMMITS.test(sql)) inTransaction.delete(connection);
  if (!inTransaction.has(connection)) markNotAtomic();
  report(sql, origin);
}

// A data migration may run one write for each row, so a repeat is only counted. After a schema change it
// is reported again: two rebuilds of a table copy its rows with the same text.
function report(statement, origin) {
  if (!migration) return emit("statement", { sql: shown(statement), line: 1 });
  const { writes, reported } = migration;
  let sql = statement;
  if (WRITES_ROWS.test(sql)) {
    if (writes.size >= MAX_DISTINCT_WRITES && !writes.has(sql)) {
      sql = `${sql.trim().split(/\s+/, 3).join(" ")} /* and more like it */`;
    }
    if (reported.has(sql)) return void writes.set(sql, writes.get(sql) + 1);
    reported.add(sql);
    writes.set(sql, writes.get(sql) ?? 1);
  } else {
    reported.clear();
  }
  migration.line = lineOf(origin ?? new Error());
  emit("statement", { sql: shown(sql), line: migration.line || 1 });
}

function lineOf(error) {
  return framesOf(String(error.stack)).find((frame) => frame.file === migration.path)?.line ?? 0;
}

// What the migration does from here on commits without its history row.
function markNotAtomic() {
  if (!migration?.isAtomic) return;
  migration.isAtomic = false;
  emitForJournal("loose");
}

function statementFailed(sql, error, origin) {
  if (!(error instanceof Object) || failedStatements.has(error)) return;
  const line = migration ? lineOf(origin ?? error) || migration.line : 0;
  const place = line ? { file: migration.path, line } : {};
  failedStatements.set(error, { sql, message: error.message, place });
}

// In `work` no statement is reported: the tool is only reading.
async function muting(work) {
  isMuted = true;
  try {
    return await work();
  } finally {
    isMuted = false;
  }
}

function describe(error) {
  const fields = exchange.describeError(error);
  const cause = error?.driverError ?? error;
  const state = login.stateOf(cause);
  if (state === undefined) return fields;
  const failed = failedStatements.get(error) ?? { sql: "", message: cause.message };
  const message = cut(error.driverError?.message ?? failed.message);
  // The stack starts with the tool's own message, which can hold the bound values.
  return { ...fields, ...failed.place, message, detail: "", state, sql: shown(failed.sql), by_database: true };
}

// In an apply, this waits until the worker has written the event to its journal.
function emitForJournal(event, fields) {
  emit(event, { ...fields, waits: request.journaled });
  if (request.journaled) nextMessage();
}

function shown(sql) {
  return cut(sql.trim().replace(/;$/, ""));
}

module.exports = {
  connected,
  executing,
  expectHistory,
  expectSchema,
  expectTable,
  inLine,
  main,
  muting,
  refuseOtherDatabase,
  running,
  statementFailed,
};
