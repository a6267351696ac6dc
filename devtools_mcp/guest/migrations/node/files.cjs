// Notes each project file that a migration run loads, and in an apply lets only the previewed ones in.
"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const inspector = require("node:inspector");
const { syncBuiltinESMExports } = require("node:module");
const { absolute, refuseAndExit, relative, request } = require("./exchange.cjs");

const { readFileSync, statSync } = fs; // the real ones
const digests = {};
const written = new Set(); // by the run itself, so they are not its input

function watch() {
  // CommonJS is loaded through this one, so the bytes that were checked are the ones that run.
  fs.readFileSync = function (file, options) {
    const data = note(file);
    if (!data) return readFileSync(file, options);
    const encoding = typeof options === "string" ? options : options?.encoding;
    return encoding ? data.toString(encoding) : data;
  };
  before(fs, ["readFile", "createReadStream"], note);
  before(fs.promises, ["readFile"], note);
  before(fs, ["writeFile", "writeFileSync", "appendFileSync", "createWriteStream"], noteWritten);
  before(fs.promises, ["writeFile", "appendFile"], noteWritten);
  syncBuiltinESMExports();

  // Only the debugger hears of every module before it runs, whichever loader has read it.
  const debug = new inspector.Session();
  debug.connect();
  debug.on("Debugger.scriptParsed", ({ params }) => {
    if (/^(file:\/\/)?\//.test(params.url)) note(params.url, { isCode: true });
  });
  debug.post("Debugger.enable");
  debug.post("Debugger.setBreakpointsActive", { active: false });
}

// Records a project file's digest, and ends the run if the preview saw another. Returns its bytes.
function note(file, { isCode = false } = {}) {
  const name = nameOf(file);
  if (!name || written.has(name) || !statSync(absolute(name), { throwIfNoEntry: false })?.isFile()) {
    return null;
  }
  const data = readFileSync(absolute(name));
  const digest = createHash("sha256").update(data).digest("hex");
  digests[name] ??= digest;
  const previewed = request.previewed[name];
  // `complete`: the preview ran all the code, so a module that it did not load is new.
  const isStale = previewed === undefined ? isCode && request.complete : previewed !== digest;
  if (isStale) refuseAndExit("plan_stale", `\`${name}\` is not as the preview loaded it`);
  return data;
}

function noteWritten(file) {
  written.add(nameOf(file));
}

function nameOf(file) {
  const isPath = typeof file === "string" || file instanceof URL || Buffer.isBuffer(file);
  return isPath ? relative(file) : "";
}

function before(object, methods, notice) {
  for (const method of methods) {
    const original = object[method];
    object[method] = function (file, ...rest) {
      notice(file);
      return original.call(this, file, ...rest);
    };
  }
}

module.exports = { digests, watch };
