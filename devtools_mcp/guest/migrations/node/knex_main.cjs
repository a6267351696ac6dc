// Drives the project's own Knex, as `knex migrate:latest` and `knex migrate:down` do.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { whyNoWayDown } = require("./down_steps.cjs");
const { Refusal, absolute, relative, request } = require("./exchange.cjs");
const login = require("./login.cjs");
const { findPackage, importFile, isEsModule, packageFolder } = require("./packages.cjs");
const session = require("./session.cjs");

// For each engine: Knex's name for it, and the packages of its drivers, the usual one first.
const ENGINES = {
  sqlite: { dialect: "sqlite3", drivers: ["better-sqlite3", "sqlite3"] },
  postgresql: { dialect: "postgresql", drivers: ["pg"] },
  mysql: { dialect: "mysql", drivers: ["mysql2", "mysql"] },
};
const { dialect, drivers } = ENGINES[login.engine];

async function load() {
  const folder = packageFolder("knex");
  const makeKnex = require(folder);
  watchClients(makeKnex.Client);
  const config = await readKnexfile();
  const knex = makeKnex({
    ...config,
    client: clientFor(config),
    dialect: undefined,
    connection: login.driverOptions(config.connection),
    connectionPool: undefined,
    useNullAsDefault: config.useNullAsDefault ?? login.engine === "sqlite",
    asyncStackTraces: true, // for the line of each statement
  });
  const settings = knex.migrate.config;
  session.expectTable("tableName", settings.tableName, request.table);
  session.expectSchema("schemaName", settings.schemaName);
  return new Migrations(knex, settings, folder);
}

async function readKnexfile() {
  let exported = await importFile(absolute(request.config));
  exported = await (exported?.default ?? exported);
  if (typeof exported === "function") exported = await exported();
  const environment = process.env.NODE_ENV || "development";
  const config = exported?.[environment] ?? exported;
  if (config instanceof Object && ("client" in config || "dialect" in config)) return config;
  throw new Refusal(
    "invalid_settings",
    `\`${request.config}\` exports no config with a \`client\`, by itself or under \`${environment}\`.`,
    "Add one. Its `connection` is not used.",
  );
}

// The project's own, unless that is for another engine.
function clientFor({ client }) {
  if (drivers.includes(client) || client?.prototype?.dialect === dialect) return client;
  const installed = drivers.find(findPackage);
  if (!installed) throw new Refusal("missing", drivers[0]);
  return installed;
}

// Every Knex in this process leads to the configured database, also one that a migration imports.
function watchClients(Client) {
  const { acquireConnection, runner } = Client.prototype;
  const watched = new WeakSet();
  const origins = new WeakMap(); // a connection -> where its current query was built

  Client.prototype.acquireConnection = async function () {
    if (this.dialect !== dialect) session.refuseOtherDatabase();
    this.connectionSettings = login.driverOptions(this.connectionSettings);
    this.connectionConfigExpirationChecker = null;
    const prototype = this.constructor.prototype;
    if (!watched.has(prototype)) watchQueries(prototype, origins);
    watched.add(prototype);
    const connection = await acquireConnection.call(this);
    await session.connected(connection);
    return connection;
  };

  Client.prototype.runner = function (builder) {
    const made = runner.call(this, builder);
    const { query } = made;
    made.query = function (...args) {
      origins.set(this.connection, builder._asyncStack?.error);
      return query.apply(this, args);
    };
    return made;
  };
}

function watchQueries(prototype, origins) {
  const { _query } = prototype;
  prototype._query = async function (connection, query) {
    const sql = typeof query === "string" ? query : query.sql;
    const origin = origins.get(connection);
    session.executing(sql, connection, origin);
    try {
      return await _query.call(this, connection, query);
    } catch (error) {
      session.statementFailed(sql, error, origin);
      throw error;
    }
  };
}

class Migrations {
  constructor(knex, settings, packageFolder) {
    this.knex = knex;
    this.settings = settings;
    this.source = settings.migrationSource;
    this.packageFolder = packageFolder;
    this.specs = new Map(); // by name, as the source knows them
    this.history = [];
  }

  async graph({ history }) {
    this.history = history;
    const nodes = [];
    for (const spec of await this.#list()) {
      const name = this.source.getMigrationName(spec);
      this.specs.set(name, spec);
      const node = { name, path: pathOf(spec) };
      if (request.undo && history.includes(name)) {
        node.no_way_down = whyNoWayDown(await this.source.getMigration(spec));
      }
      nodes.push(node);
    }
    const graph = session.inLine(nodes, history);
    if (this.knex.client.config.searchPath && !request.schema && history.length === 0) {
      graph.notes.push("If the history is on the knexfile's `searchPath`, add `?schema=NAME` to the URLs.");
    }
    return graph;
  }

  async run({ names }) {
    this.#refuseIfFilesAreMissing();
    const config = { migrationSource: this.#sourceOf(names) };
    const [completed] = await this.knex.migrate.list(config);
    session.expectHistory(
      completed.map((row) => row.name ?? row),
      this.history,
    );
    if (request.undo) {
      for (const name of names) await this.#down(name, config);
    } else {
      await this.knex.migrate.latest(config);
    }
    if (login.engine === "sqlite") await this.knex.destroy(); // the worker takes the file over
    return {};
  }

  // There is no SQL without a database. They are loaded all the same, so that a plan is bound to them.
  async offline({ names }) {
    for (const name of names) await this.source.getMigration(this.specs.get(name));
    return {};
  }

  async draft({ message }) {
    const folder = path.resolve([this.settings.directory].flat().at(-1));
    const last = [...this.specs.keys()].at(-1) ?? "";
    const own = this.knex.client.config.migrations ?? {};
    const extension = own.extension ?? /\.([cm]?[jt]s)$/.exec(last)?.[1] ?? request.config.split(".").at(-1);
    const config = { directory: fs.mkdtempSync(path.join(os.tmpdir(), "draft-")), extension };
    if (own.stub) {
      config.stub = path.resolve(own.stub);
    } else if (extension === "js" && isEsModule(path.join(folder, "new.js"))) {
      config.stub = path.join(this.packageFolder, "lib/migrations/migrate/stub/mjs.stub");
    }
    const words = message.toLowerCase().match(/[a-z0-9]+/g) ?? ["change"];
    const made = await this.knex.migrate.make(words.join("_").slice(0, 60), config);
    const content = fs.readFileSync(made, "utf8");
    return { drafts: [{ path: relative(path.join(folder, path.basename(made))), content }] };
  }

  async #list() {
    try {
      return await this.source.getMigrations(this.settings.loadExtensions);
    } catch (error) {
      const hasOneFolder = [this.settings.directory].flat().length === 1;
      if (error.code === "ENOENT" && hasOneFolder) return []; // the first is yet to be drafted
      throw error;
    }
  }

  #refuseIfFilesAreMissing() {
    const missing = this.history.filter((name) => !this.specs.has(name));
    if (missing.length === 0 || this.settings.disableMigrationsListValidation) return;
    throw new Refusal(
      "migration_missing",
      `Knex runs nothing while the file of an applied migration is missing: ${missing.join(", ")}.`,
      "Restore it, or set `disableMigrationsListValidation` in the knexfile.",
    );
  }

  // Knex sees only what is applied or planned, and each step tells the session of itself.
  #sourceOf(planned) {
    const wanted = new Set([...this.history, ...planned]);
    const names = [...this.specs.keys()].filter((name) => wanted.has(name));
    return {
      getMigrations: async () => names,
      getMigrationName: (name) => name,
      getMigration: async (name) => {
        const spec = this.specs.get(name);
        const migration = await this.source.getMigration(spec);
        const watched = { config: migration.config };
        for (const step of ["up", "down"].filter((each) => typeof migration[each] === "function")) {
          watched[step] = (knex) => session.running(name, pathOf(spec), () => migration[step](knex));
        }
        return watched;
      },
    };
  }

  // By itself, Knex deletes the history row only after the down step has committed.
  async #down(name, config) {
    const migration = await this.source.getMigration(this.specs.get(name));
    const usesTransaction = migration.config?.transaction ?? !this.settings.disableTransactions;
    const down = (knex) => knex.migrate.down({ ...config, name });
    return usesTransaction && login.engine === "postgresql" ? this.knex.transaction(down) : down(this.knex);
  }
}

// A source of the project's own need not have files.
function pathOf(spec) {
  return spec?.file && spec.directory ? relative(path.resolve(spec.directory, spec.file)) : request.config;
}

session.main(load);
