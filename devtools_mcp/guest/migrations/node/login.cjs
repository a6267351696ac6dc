// The one database that a migration run may use, as each driver wants to be told of it.
"use strict";

const { readFileSync } = require("node:fs");
const net = require("node:net");
const { request } = require("./exchange.cjs");

// What a project's own driver options may not decide.
const ADDRESS = /^(host|port|socketPath|stream|uri|url|connectionString|filename|replication|ssl)$/;
const LOGIN = /^(user|username|password|database|expirationChecker|enableWAL)$/;
const TLS_FILES = { sslrootcert: "ca", sslcert: "cert", sslkey: "key", sslcrl: "crl" };

const { login } = request;
const isSocket = login.host.startsWith("/");

// Settings that read the URL from a variable find it there.
function install() {
  for (const name of Object.keys(process.env)) {
    if (name.startsWith("PG")) delete process.env[name];
  }
  for (const name of request.variables) process.env[name] = url();
}

// `socketOption`: what the reader of the URL calls MySQL's socket.
function url(socketOption = "socketPath") {
  if (login.engine === "sqlite") return `file:${login.database}`;
  const password = login.password ? `:${encodeURIComponent(login.password)}` : "";
  const start = `${login.engine}://${encodeURIComponent(login.user)}${password}`;
  const database = encodeURIComponent(login.database);
  if (!isSocket) return `${start}@${login.host}:${login.port}/${database}`;
  const option = login.engine === "postgresql" ? "host" : socketOption;
  return `${start}@localhost:${login.port || 3306}/${database}?${option}=${encodeURIComponent(login.host)}`;
}

function withoutAddress(options) {
  const entries = Object.entries(options && typeof options === "object" ? options : {});
  return Object.fromEntries(entries.filter(([key]) => !ADDRESS.test(key) && !LOGIN.test(key)));
}

// The project's `own` options for the driver, with ours for the address, the login and TLS.
function driverOptions(own) {
  const options = withoutAddress(own);
  if (login.engine === "sqlite") return { ...options, filename: login.database };
  const { host, port, user, password, database } = login;
  Object.assign(options, { host, port, user, password, database, ssl: tlsOptions() });
  if (login.engine === "postgresql") {
    if (login.options) options.options = login.options;
  } else if (isSocket) {
    Object.assign(options, { host: "localhost", socketPath: host });
  } else if (options.ssl && login.server_name) {
    // mysql2 checks the certificate against `host`, yet must reach the relay.
    Object.assign(options, { host: login.server_name, stream: () => net.connect(port, host) });
  }
  return options;
}

function tlsOptions() {
  const mode = login.tls.sslmode;
  if (!["require", "verify-ca", "verify-full"].includes(mode)) return false;
  const options = { rejectUnauthorized: mode !== "require", verifyIdentity: mode === "verify-full" };
  if (login.server_name) options.servername = login.server_name;
  if (mode === "verify-ca") options.checkServerIdentity = () => undefined;
  for (const [name, key] of Object.entries(TLS_FILES)) {
    if (login.tls[name] && login.tls[name] !== "system") options[key] = readFileSync(login.tls[name], "utf8");
  }
  return options;
}

// Runs a statement on a driver's own connection. Gives the last value of its first row.
async function ask(connection, sql) {
  const rows = await rowsOf(connection, sql);
  return rows?.[0] && Object.values(rows[0]).at(-1);
}

async function rowsOf(connection, sql) {
  if (login.engine === "postgresql") return (await connection.query(sql)).rows;
  if (connection.pragma) return connection.pragma(sql.replace(/^PRAGMA /, "")); // better-sqlite3
  const method = login.engine === "sqlite" ? "all" : "query";
  return new Promise((resolve, reject) => {
    connection[method](sql, (error, rows) => (error ? reject(error) : resolve(rows)));
  });
}

// The engine's code for an error of the database's. Undefined for any other error.
function stateOf(error) {
  if (error?.severity && error.code) return String(error.code);
  if (error?.sqlState && error.errno) return String(error.errno);
  return /^SQLITE_/.test(error?.code) ? error.code : undefined;
}

module.exports = { ask, driverOptions, engine: login.engine, install, stateOf, url, withoutAddress };
