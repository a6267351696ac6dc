// Stands in for `bun test` on the script's PATH: runs it, and reports what it prints. Arguments: bun, then its own.
"use strict";

const { spawn, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { constants } = require("node:os");
const path = require("node:path");
const { createInterface } = require("node:readline");
const { has, without } = require("./arguments.cjs");
const { BunOutput } = require("./bun_output.cjs");
const common = require("./common.cjs");
const { unhook } = require("./script_shims.cjs");
const { takeValue, titlePattern } = require("./title_patterns.cjs");

const { emit, emitFileFailure, emitIds, exchange, isWithin, mark, relative, request, testId, wantedPaths, wants } = common;
const TAKES_A_VALUE =
  /^(?:-[trc]|--(?:test-name-pattern|preload|require|import|config|cwd|env-file|define|conditions|timeout|rerun-each|retry|seed|shard|max-concurrency|path-ignore-patterns|tsconfig-override|environment|reporter|reporter-outfile|coverage-dir|coverage-reporter))$/;
const TAG = /<(\/?)(testsuite|testcase)\b([^>]*?)(\/?)>/g;
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

const [bun, ...given] = process.argv.slice(2);
const before = given.slice(0, given.indexOf("test") + 1);
const asked = request.args.bun ?? [];
const isPartial = common.isPartial();

// The script's options, and its filters for files.
function splitArguments() {
  let words = without([...given.slice(before.length), ...asked], /^--(?:watch|hot|dots|only-failures)$/);
  words = without(words, /^--bail$/, /^\d+$/);
  const isFilter = (word, index) => !word.startsWith("-") && !TAKES_A_VALUE.test(words[index - 1] ?? "");
  return [words.filter((word, index) => !isFilter(word, index)), words.filter(isFilter)];
}

// Null if nothing here is wanted. bun takes what starts with ./ for a path, and anything else for a part of one.
function pathsToRun(filters) {
  if (common.wantsWholeFolder()) return filters;
  const folders = filters.filter((filter) => fs.existsSync(filter)).map((filter) => relative(filter));
  const paths = new Set();
  for (const wanted of wantedPaths.filter((each) => isWithin(each, relative(".")))) {
    const inside = folders.filter((folder) => isWithin(folder, wanted));
    const matches = filters.length === 0 || filters.some((filter) => wanted.includes(path.normalize(filter)));
    for (const each of inside) paths.add(each);
    if (inside.length === 0 && (matches || request.unfiltered)) paths.add(wanted);
  }
  return paths.size ? [...paths].map((each) => `./${path.relative(".", path.join(request.root, each))}`) : null;
}

// The options with which bun loads the files, runs no test, and writes all their names into `report`.
function listingOptions(options, report) {
  const others = [...options];
  takeValue(others, /^(?:-t|--test-name-pattern|--reporter|--reporter-outfile)$/);
  return [...others, "--test-name-pattern=(?!)", "--reporter=junit", `--reporter-outfile=${report}`];
}

function attribute(text, name) {
  const value = new RegExp(` ${name}="([^"]*)"`).exec(text)?.[1] ?? "";
  return value.replace(/&(#?)(\w+);/g, (_, isNumber, word) => (isNumber ? String.fromCodePoint(word) : ENTITIES[word]));
}

function idsIn(report) {
  const ids = [];
  const groups = []; // the first stands for the file
  const xml = fs.existsSync(report) ? fs.readFileSync(report, "utf8") : "";
  for (const [, closes, tag, text, isEmpty] of xml.matchAll(TAG)) {
    if (tag === "testsuite" && closes) groups.pop();
    else if (tag === "testsuite" && !isEmpty) groups.push(attribute(text, "name"));
    else if (tag === "testcase" && !closes && attribute(text, "name") !== "(unhandled error)") {
      ids.push(testId(path.resolve(attribute(text, "file")), [...groups.slice(1), attribute(text, "name")]));
    }
  }
  return ids;
}

// bun does not say which test it starts. After a hang or an exit, it is the first of the file with no result.
function nameRunningTest(output, options, pattern) {
  output.flush();
  if (!output.file) return;
  const report = path.join(exchange, `bun-${process.pid}-last.xml`);
  spawnSync(bun, [...before, ...listingOptions(options, report), output.file], { stdio: "ignore", timeout: 10000 });
  const ended = [...output.ended];
  for (const id of idsIn(report).filter((each) => !pattern || wants(each))) {
    if (!ended.includes(id)) return emit("start", { id });
    ended.splice(ended.indexOf(id), 1);
  }
  return undefined;
}

function end(code) {
  mark("exited", { code });
  process.exitCode = code;
}

function onExit(output, exitCode, report) {
  let code = exitCode;
  output.countTheUnnamed();
  if (request.list) {
    emitIds("listed", idsIn(report).filter(wants));
    code = Number(output.hasErrors);
  }
  const hasThreshold = fs.existsSync("bunfig.toml") && fs.readFileSync("bunfig.toml", "utf8").includes("coverageThreshold");
  if (code === 1 && isPartial && hasThreshold && output.hasEnded && !output.hasFailures) code = 0;
  // Otherwise a test without its snapshot would write one that is thrown away, and pass every time.
  if (output.newSnapshots && !request.write_snapshots && !has(given.concat(asked), /^(?:-u|--update-snapshots)$/)) {
    emitFileFailure("", { message: `${output.newSnapshots} snapshots did not exist, so nothing was compared.` });
  }
  if (output.hasEnded || request.list || (output.files.size === 0 && code === 0)) mark("finished");
  end(code);
}

function main() {
  const [options, filters] = splitArguments();
  const paths = pathsToRun(filters);
  mark("started", { runner: "bun", step: process.env.DEVTOOLS_STEP, folder: relative("."), filtered: filters.length > 0 });
  if (!paths) {
    mark("finished");
    return end(0);
  }
  const report = path.join(exchange, `bun-${process.pid}.xml`);
  let args = [...options];
  const pattern = titlePattern({ start: () => "^ ?", own: takeValue([...options], /^(?:-t|--test-name-pattern)$/) });
  if (pattern) {
    takeValue(args, /^(?:-t|--test-name-pattern)$/);
    args.push(`--test-name-pattern=${pattern}`);
  }
  if (request.list) args = listingOptions(options, report);
  if (request.fail_fast) args.push("--bail=1");
  if (isPartial || request.direct) args.push("--pass-with-no-tests");
  for (const folder of request.nested) args.push(`--path-ignore-patterns=${path.relative(relative("."), folder)}/**`);

  unhook(process.env);
  const output = new BunOutput(!request.list);
  const child = spawn(bun, [...before, ...args, ...paths], { stdio: ["inherit", "inherit", "pipe"] });
  child.stderr.on("data", (data) => process.stderr.write(data));
  createInterface({ input: child.stderr }).on("line", (line) => output.read(common.cut(line)));
  process.on("SIGURG", () => nameRunningTest(output, options, pattern));
  child.on("close", (code, signal) => {
    output.flush();
    mark("took", { files: [...output.files] });
    if (!output.hasEnded && !request.list && !(request.fail_fast && output.hasFailures)) nameRunningTest(output, options, pattern);
    onExit(output, code ?? 128 + constants.signals[signal], report);
  });
  return undefined;
}

main();
