// The project's installed packages, as Node.js would find them from the working folder.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { stripVTControlCharacters } = require("node:util");
const { Refusal } = require("./exchange.cjs");

const MAX_OUTPUT_BYTES = 64 << 20;

// A package's `exports` can hide its package.json from `require.resolve`.
function findPackage(name) {
  for (const folder of upward(process.cwd())) {
    const candidate = path.join(folder, "node_modules", name);
    if (fs.existsSync(path.join(candidate, "package.json"))) return fs.realpathSync(candidate);
  }
  return "";
}

function packageFolder(name) {
  const folder = findPackage(name);
  if (!folder) throw new Refusal("missing", name);
  return folder;
}

function manifestOf(folder) {
  return JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
}

function isEsModule(file) {
  if (/\.[cm][jt]s$/.test(file)) return /\.m[jt]s$/.test(file);
  const home = upward(path.dirname(file)).find((each) => fs.existsSync(path.join(each, "package.json")));
  return Boolean(home) && manifestOf(home).type === "module";
}

async function importFile(file) {
  return isEsModule(file) ? import(pathToFileURL(file)) : require(file);
}

// Runs a package's own command line. `nodeOptions` go before it.
function runProgram(name, args, { nodeOptions = [], env = {} } = {}) {
  const folder = packageFolder(name);
  const program = path.join(folder, manifestOf(folder).bin[name]);
  const done = spawnSync(process.execPath, [...nodeOptions, program, ...args], {
    env: { ...process.env, ...env },
    encoding: "utf8",
    maxBuffer: MAX_OUTPUT_BYTES,
  });
  if (done.error) throw done.error;
  const output = stripVTControlCharacters(done.stdout + done.stderr).trim();
  console.log(output);
  return { status: done.status, output };
}

function upward(folder) {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...upward(parent)];
}

module.exports = { findPackage, importFile, isEsModule, manifestOf, packageFolder, runProgram };
