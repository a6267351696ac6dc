// Drives the project's own TypeORM, as `migration:run`, `migration:revert` and `migration:generate` do.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { whyNoWayDown } = require("./down_steps.cjs");
const { absolute, relative, request } = require("./exchange.cjs");
const files = require("./files.cjs");
const login = require("./login.cjs");
const { isEsModule } = require("./packages.cjs");
const session = require("./session.cjs");
const { internal, loadDataSource } = require("./typeorm_sources.cjs");

const MAX_CHANGE = 100; // characters
const NO_DIFFERENCES = { upQueries: [], downQueries: [] };

async function load() {
  const source = await loadDataSource();
  const { migrationsTableName, schema } = source.options;
  session.expectTable("migrationsTableName", migrationsTableName ?? "migrations", request.table);
  session.expectSchema("schema", schema);
  await source.buildMetadatas(); // loads the migrations, with no connection
  return new Migrations(source);
}

class Migrations {
  constructor(source) {
    this.source = source;
    this.paths = new Map(); // by name
    this.history = [];
  }

  async graph({ history }) {
    this.history = history;
    const nodes = [];
    for (const { name, instance } of this.#executor().getMigrations()) {
      this.paths.set(name, fileOf(name));
      nodes.push({ name, path: this.paths.get(name), no_way_down: whyNoWayDown(instance) });
    }
    return session.inLine(nodes, history);
  }

  async run({ names }) {
    const { source } = this;
    await this.#connect();
    const executor = this.#executor();
    executor.transaction = source.options.migrationsTransactionMode ?? "all";
    const executed = await executor.getExecutedMigrations();
    session.expectHistory(
      executed.map((each) => each.name),
      this.history,
    );

    const planned = executor.getMigrations().filter((each) => names.includes(each.name));
    for (const { name, instance } of planned) {
      const step = request.undo ? "down" : "up";
      const work = instance[step].bind(instance);
      instance[step] = (runner) => session.running(name, this.paths.get(name), () => work(runner));
    }
    // TypeORM sees only these, so it can neither run nor revert any other.
    source.migrations = planned.map((each) => each.instance);
    if (request.undo) {
      for (const _ of names) await executor.undoLastMigration();
    } else {
      await executor.executePendingMigrations();
    }
    if (login.engine === "sqlite") await source.destroy(); // the worker takes the file over
    return {};
  }

  // There is no SQL without a database, and every migration is loaded already.
  async offline() {
    return {};
  }

  async changes({ hidden }) {
    const { upQueries } = await this.#differences(hidden);
    return { changes: upQueries.map(({ query }) => query.replace(/\s+/g, " ").slice(0, MAX_CHANGE)) };
  }

  // `beside` is the path of a migration, if there is one yet.
  async draft({ message, empty, hidden, beside }) {
    const { upQueries, downQueries } = empty ? NO_DIFFERENCES : await this.#differences(hidden);
    const notes = [];
    if (!empty && Object.keys(hidden).length) {
      notes.push("Tables with anything in `hide` were not compared: write any change to them by hand.");
    }
    if (!empty && upQueries.length === 0) return { notes };
    if (upQueries.some(({ query }) => /\bDROP (COLUMN|TABLE)\b/.test(query))) {
      notes.push("TypeORM can take a rename or a new type for a drop and an add, which loses the values.");
    }
    const listed = Object.values(this.source.options.migrations ?? {});
    const patterns = listed.filter((each) => typeof each === "string");
    if (patterns.length === 0) notes.push(`Add its class to \`migrations\` in ${request.config}.`);

    const words = message.match(/[A-Za-z0-9]+/g) ?? ["change"];
    const title = words.map((word) => word[0].toUpperCase() + word.slice(1)).join("");
    const name = title.replace(/^(?=\d)/, "Migration").slice(0, 60);
    const latest = Math.max(0, ...[...this.paths.keys()].map((each) => Number(each.slice(-13))));
    const timestamp = Math.max(Date.now(), latest + 1);
    const folder = beside ? path.dirname(absolute(beside)) : firstFolder(patterns);
    const file = path.join(folder, `${timestamp}-${name}${path.extname(beside || request.config)}`);

    const { MigrationGenerateCommand: command } = internal("commands/MigrationGenerateCommand.js");
    const parts = [name, timestamp, upQueries.map(lineOf), downQueries.map(lineOf).reverse()];
    const content = file.endsWith("ts")
      ? command.getTemplate(...parts)
      : command.getJavascriptTemplate(...parts, isEsModule(file));
    return { drafts: [{ path: relative(file), content }], notes };
  }

  #executor() {
    const { MigrationExecutor } = internal("migration/MigrationExecutor.js");
    return new MigrationExecutor(this.source);
  }

  async #connect() {
    if (!this.source.isInitialized) await this.source.initialize();
  }

  // The statements that would make the database match the entities, and those that would take them back.
  #differences(hidden) {
    return session.muting(async () => {
      await this.#connect();
      for (const entity of this.source.entityMetadatas) {
        if (Object.hasOwn(hidden, entity.tableName.toLowerCase())) entity.synchronize = false;
      }
      return this.source.driver.createSchemaBuilder().log();
    });
  }
}

// A class does not know its file. That is the loaded one with its time in its name, or else in its text.
function fileOf(name) {
  const loaded = Object.keys(files.digests).filter((file) => /\.[cm]?[jt]s$/.test(file));
  const timestamp = name.slice(-13);
  const sameTime = loaded.filter((file) => path.basename(file).includes(timestamp));
  if (sameTime.length === 1) return sameTime[0];
  const defines = (file) => {
    const text = fs.readFileSync(absolute(file), "utf8");
    return text.includes(name) && /\bup\s*[(=]/.test(text);
  };
  return (sameTime.length ? sameTime : loaded).find(defines) ?? request.config;
}

// Where a first migration goes: the fixed start of a pattern, unless that is among built files.
function firstFolder(patterns) {
  const starts = patterns.map((pattern) => path.dirname(path.resolve(`${pattern.split(/[*{]/)[0]}x`)));
  const isBuilt = (folder) => /^(dist|build)\//.test(relative(folder));
  const isSource = (folder) => /migrat/i.test(path.basename(folder)) && !isBuilt(folder);
  return starts.find(isSource) ?? path.join(path.dirname(absolute(request.config)), "migrations");
}

function lineOf({ query, parameters }) {
  const escaped = query.replace(/\\|`|\$\{/g, "\\$&");
  const values = parameters?.length ? `, ${JSON.stringify(parameters)}` : "";
  return `        await queryRunner.query(\`${escaped}\`${values});`;
}

session.main(load);
