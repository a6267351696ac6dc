// Turns the script's jest command into one run that reports to us.
"use strict";

const { createRequire } = require("node:module");
const path = require("node:path");
const { has, withOptions, without } = require("./arguments.cjs");
const { request, takeFiles } = require("./common.cjs");

const REPLACED = /^--(?:no-)?(?:watch|watch-?[aA]ll|watchman|force-?[eE]xit|cache-?[dD]irectory)$/;

// Follow jest's own chain of dependencies, since pnpm lets a package see only its direct ones.
function findCli(program) {
  if (program.includes("/jest-cli/")) return program;
  const jest = program.includes("/react-scripts/") ? createRequire(program).resolve("jest") : program;
  return createRequire(jest).resolve("jest-cli");
}

// A path pattern of ours would be added to the script's, where it must narrow them.
function pickFiles(cli) {
  const { SearchSource } = createRequire(cli)("@jest/core");
  const { getTestPaths } = SearchSource.prototype;
  SearchSource.prototype.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    const wanted = new Set(takeFiles(found.tests.map((test) => test.path)));
    return { ...found, tests: found.tests.filter((test) => wanted.has(test.path)) };
  };
}

exports.runsTests = (args) => !has(args, /^(?:-v|--version|-h|--help|--init|--clearCache|--listTests|--showConfig)$/);

exports.mayFilter = (args) => args.some((word) => !word.startsWith("-") || word.startsWith("--testPath"));

exports.prepare = (given, { program, partial, mayBeEmpty, asked }) => {
  process.env.DEVTOOLS_JEST_CLI = findCli(program);
  pickFiles(process.env.DEVTOOLS_JEST_CLI);

  let args = without(given, /^--cache-?[dD]irectory$/, /./);
  args = without(args, REPLACED);
  args = without(args, /^(?:-b|--bail)$/, /^\d+$/);
  const options = ["--no-watchman", "--watchAll=false", "--forceExit", `--bail=${Number(request.fail_fast)}`];
  options.push(`--cacheDirectory=${path.join(request.cache, "jest")}`);
  options.push(`--testRunner=${path.join(__dirname, "jest_runner.cjs")}`);
  if (!has(args, /^--reporters$/)) options.push("--reporters=default");
  options.push(`--reporters=${path.join(__dirname, "jest_reporter.cjs")}`);
  if (!request.write_snapshots && !has(args, /^--ci$/)) options.push("--ci");
  if (mayBeEmpty && !has(args, /^--passWithNoTests$/)) options.push("--passWithNoTests");
  if (partial && has(asked, /^--coverage$/)) {
    args = without(args, /^--coverage-?[tT]hreshold$/, /./);
    options.push("--coverageThreshold={}");
  } else if (partial) {
    args = without(args, /^--(?:no-)?(?:coverage|collect-?[cC]overage)$/);
    options.push("--coverage=false");
  }
  if (request.unfiltered) args.unshift("."); // a pattern that matches every file
  process.argv.splice(2, Infinity, ...withOptions(args, options));
};
