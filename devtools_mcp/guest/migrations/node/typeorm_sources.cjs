// Makes every DataSource in this process lead to the configured database, and loads the project's own.
"use strict";

const path = require("node:path");
const { Refusal, absolute, request } = require("./exchange.cjs");
const login = require("./login.cjs");
const { findPackage, importFile, packageFolder } = require("./packages.cjs");
const session = require("./session.cjs");

// For each engine: TypeORM's types, the usual one first.
const TYPES = { sqlite: ["better-sqlite3", "sqlite"], postgresql: ["postgres"], mysql: ["mysql", "mariadb"] };
// As in TypeORM's own commands, connecting changes nothing by itself.
const NOTHING_AUTOMATIC = { synchronize: false, migrationsRun: false, dropSchema: false };

// A module of the project's TypeORM.
function internal(name) {
  return require(path.join(packageFolder("typeorm"), name));
}

async function loadDataSource() {
  const { DataSource } = internal("index.js");
  if (!DataSource) {
    const message = "The installed TypeORM is older than 0.3. The migration tools do not support it.";
    throw new Refusal("invalid_settings", message, "");
  }
  const { DriverFactory } = internal("driver/DriverFactory.js");
  const { create } = DriverFactory.prototype;
  DriverFactory.prototype.create = function (source) {
    source.options = redirected(source.options);
    return watched(create.call(this, source));
  };

  // Many a file connects as it is imported, and a listing has nothing to connect to.
  const { initialize } = DataSource.prototype;
  DataSource.prototype.initialize = async function () {
    return this;
  };
  const exported = await importFile(absolute(request.config));
  const candidates = await Promise.all([exported, ...Object.values(exported ?? {})]);
  DataSource.prototype.initialize = initialize;

  const sources = new Set(candidates.filter((each) => each instanceof DataSource));
  if (sources.size !== 1) {
    const message = `\`${request.config}\` exports ${sources.size} instances of DataSource.`;
    throw new Refusal("invalid_settings", message, "Let it export one, as TypeORM's command line needs.");
  }
  const [source] = sources;
  source.queryResultCache = undefined;
  return source;
}

function redirected(own) {
  const options = { ...login.withoutAddress(own), ...NOTHING_AUTOMATIC, type: typeFor(own.type) };
  if (login.engine === "sqlite") return { ...options, database: request.login.database };
  const extra = login.driverOptions(own.extra); // TypeORM hands these to the driver as they are
  return { ...options, database: extra.database, username: extra.user, extra };
}

function typeFor(own) {
  const types = TYPES[login.engine];
  if (types.includes(own)) return own;
  if (request.mariadb) return "mariadb";
  return login.engine === "sqlite" && !findPackage("better-sqlite3") ? "sqlite" : types[0];
}

function watched(driver) {
  if (login.engine === "sqlite") {
    after(driver, "createDatabaseConnection", session.connected);
  } else {
    after(driver, "obtainMasterConnection", (obtained) => session.connected([obtained].flat()[0]));
  }
  if (driver.executeQuery) {
    // By this, PostgreSQL's driver installs the extensions that the entities need.
    const { executeQuery } = driver;
    driver.executeQuery = function (connection, sql) {
      session.executing(sql, connection);
      return executeQuery.call(this, connection, sql);
    };
  }
  after(driver, "createQueryRunner", watchQueries);
  return driver;
}

const watchedRunners = new WeakSet(); // SQLite has one for all

function watchQueries(runner) {
  if (watchedRunners.has(runner)) return;
  watchedRunners.add(runner);
  const { query } = runner;
  runner.query = async function (sql, ...rest) {
    const origin = new Error();
    session.executing(sql, runner, origin);
    try {
      return await query.call(this, sql, ...rest);
    } catch (error) {
      session.statementFailed(sql, error, origin);
      throw error;
    }
  };
}

// Shows `notice` what a method returns, before the caller gets it.
function after(object, method, notice) {
  const original = object[method];
  object[method] = function (...args) {
    const result = original.apply(this, args);
    if (!(result instanceof Promise)) {
      notice(result);
      return result;
    }
    return result.then(async (value) => {
      await notice(value);
      return value;
    });
  };
}

module.exports = { internal, loadDataSource };
