// Runs `prisma migrate diff`, as `prisma migrate dev` compares: from what the migrations make, to the schema.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { absolute, request, serve } = require("./exchange.cjs");
const login = require("./login.cjs");
const { manifestOf, packageFolder, runProgram } = require("./packages.cjs");

const SHOWN_OUTPUT = 1200; // characters
const HAS_CHANGES = 2; // its exit code

function draft() {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "draft-"));
  const script = path.join(scratch, "migration.sql");
  const args = ["migrate", "diff", "--script", "--exit-code", "--output", script];
  args.push(...fromOptions(scratch), ...toOptions(scratch));
  const env = { CHECKPOINT_DISABLE: "1", PRISMA_HIDE_UPDATE_MESSAGE: "1" };
  const { status, output } = runProgram("prisma", args, { env });
  if (status === 0) return {};
  if (status !== HAS_CHANGES) throw new Error(`Prisma generated nothing: ${output.slice(-SHOWN_OUTPUT)}`);
  return { texts: { sql: fs.readFileSync(script, "utf8") } };
}

// Prisma wants a lock file among the migrations, which a first draft has yet to bring.
function fromOptions(scratch) {
  const copy = path.join(scratch, "migrations");
  const folder = absolute(request.folder);
  fs.mkdirSync(copy);
  if (fs.existsSync(folder)) fs.cpSync(folder, copy, { recursive: true, dereference: true });
  const lock = path.join(copy, "migration_lock.toml");
  if (!fs.existsSync(lock)) fs.writeFileSync(lock, `provider = "${login.engine}"\n`);
  return ["--from-migrations", copy];
}

// The migrations are replayed in a shadow database. On a server that is the throwaway copy.
function toOptions(scratch) {
  const schema = absolute(request.schema);
  const shadow = login.url("socket");
  if (parseInt(manifestOf(packageFolder("prisma")).version) < 7) {
    const options = ["--to-schema-datamodel", schema];
    return login.engine === "sqlite" ? options : [...options, "--shadow-database-url", shadow];
  }
  // Since 7, only a config can name it, and it must differ from the main URL, which is not opened.
  const unused = login.engine === "sqlite" ? "file:unused.db" : `${login.engine}://unused@localhost/unused`;
  const config = path.join(scratch, "prisma.config.mjs");
  const settings = { schema, datasource: { url: unused, shadowDatabaseUrl: shadow } };
  fs.writeFileSync(config, `export default ${JSON.stringify(settings)};\n`);
  return ["--to-schema", schema, "--config", config];
}

login.install();
serve(() => ({ draft }));
