// Turns the script's vitest command into one run that reports to us.
"use strict";

const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { has, withOptions, without } = require("./arguments.cjs");
const { request } = require("./common.cjs");

// Vite 6.4 refuses to load a file from outside the project, but leaves a data: URL to Node.js.
function reporter() {
  const url = pathToFileURL(path.join(__dirname, "vitest_reporter.mjs"));
  return `data:text/javascript,${encodeURIComponent(`export { default } from "${url}"`)}`;
}

exports.runsTests = (args) =>
  !["bench", "list", "init"].includes(args[0]) && !has(args, /^(?:-v|--version|-h|--help|--merge-?[rR]eports)$/);

exports.mayFilter = (args) => args.some((word) => !word.startsWith("-") && word !== "run");

exports.prepare = (given, { partial, mayBeEmpty, asked }) => {
  let args = ["watch", "dev"].includes(given[0]) ? given.slice(1) : given;
  args = without(args, /^(?:-w|--watch|--no-watch|--run|--ui|--open)$/);
  args = without(args, /^--bail$/, /^\d+$/);
  const options = ["--run", `--bail=${Number(request.fail_fast)}`];
  if (!has(args, /^--reporters?$/)) options.push("--reporter=dot");
  options.push(`--reporter=${reporter()}`);
  if (mayBeEmpty) {
    args = without(args, /^--pass-?[wW]ith-?[nN]o-?[tT]ests$/);
    options.push("--passWithNoTests");
  }
  if (partial && has(asked, /^--coverage(?:\.enabled)?$/)) {
    args = without(args, /^--coverage\.thresholds\./, /^\d/);
    options.push(...["lines", "functions", "branches", "statements"].map((name) => `--coverage.thresholds.${name}=0`));
  } else if (partial) {
    args = without(args, /^--(?:no-)?coverage(?:\.enabled)?$/);
    options.push("--coverage.enabled=false");
  }
  if (request.list) {
    args = without(args, /^(?:-t|--test-?[nN]ame-?[pP]attern)$/, /./);
    options.push("--testNamePattern=(?!)"); // all are collected, and none is run
  }
  if (request.linked_modules && !has(args, /^--configLoader$/)) {
    options.push("--configLoader=runner", "--no-cache"); // or it would write into node_modules
  }
  process.argv.splice(2, Infinity, ...withOptions(args, options));
};
