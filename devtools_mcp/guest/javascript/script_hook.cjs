// Loaded before every Node.js process of a test script. If the process is a test runner, makes it report to us.
"use strict";

const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

// Each has a module NAME_start.cjs. `oldest` is the first major version that it works with.
const RUNNERS = {
  vitest: { program: /\/vitest\/vitest\.mjs$/, oldest: 1 },
  jest: { program: /\/(?:jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/, oldest: 0 },
  mocha: { program: /\/mocha\/bin\/_?mocha(?:\.js)?$/, oldest: 8 },
  playwright: { program: /\/(?:playwright|@playwright\/test)\/cli\.js$/, oldest: 0 },
};
// These run as any other step does: only their exit code counts.
const OTHER_RUNNERS = /\/node_modules\/(ava|uvu|tap|tape|jasmine|karma|qunit|cypress)\//;
const COVERAGE_WRAPPERS = /\/node_modules\/(?:c8|nyc)\/bin\//;

function programPath() {
  try {
    return fs.realpathSync(process.argv[1]).replaceAll("\\", "/");
  } catch {
    return "";
  }
}

function runnerOf(program) {
  if (process.execArgv.includes("--test")) return "node";
  return Object.keys(RUNNERS).find((name) => RUNNERS[name].program.test(program));
}

function isTooOld(name, program) {
  if (!RUNNERS[name]?.oldest) return false;
  const folder = path.dirname(program).replace(/\/bin$/, "");
  const { version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  return parseInt(version) < RUNNERS[name].oldest;
}

function isAnotherPackage({ isWithin, relative, request, wantedPaths }) {
  const folder = relative(".");
  if (wantedPaths.length === 0 || folder === request.top || !fs.existsSync("package.json")) return false;
  return !wantedPaths.some((wanted) => isWithin(wanted, folder) || isWithin(folder, wanted));
}

function follow(name, program) {
  const common = require("./common.cjs");
  const { mark, relative, request } = common;
  if (!request.runners.includes(name) || isTooOld(name, program)) return leaveAlone(name);
  const start = require(`./${name}_start.cjs`);
  const args = process.argv.slice(name === "node" ? 1 : 2);
  if (!start.runsTests(args)) return undefined;
  if (isAnotherPackage(common)) process.exit(0);

  const step = process.env.DEVTOOLS_STEP;
  mark("started", { runner: name, step, folder: relative("."), filtered: start.mayFilter(args) });
  process.once("exit", (code) => mark("exited", { code: Number(process.exitCode ?? code) }));
  const partial = common.isPartial();
  const mayBeEmpty = partial || request.direct || request.nested.length > 0;
  const asked = request.args[name] ?? [];
  const all = name === "node" ? args : require("./arguments.cjs").withOptions(args, asked);
  return start.prepare(all, { program, partial, mayBeEmpty, asked });
}

function leaveAlone(name) {
  const common = require("./common.cjs");
  if (common.isPartial()) process.exit(0); // it cannot be told which tests are wanted
  common.mark("uncounted", { runner: name, folder: common.relative(".") });
}

function dropCoverageThresholds() {
  if (!require("./common.cjs").isPartial()) return;
  delete process.env.DEVTOOLS_RUN; // this process is no runner
  const args = process.argv.slice(2);
  if (["check-coverage", "report"].includes(args[0])) process.exit(0);
  const others = args.filter((word) => !/^--(?:100|check-coverage)(?:=|$)/.test(word));
  process.argv.splice(2, Infinity, "--check-coverage=false", ...others);
}

// A wrapper such as cross-env may give its child another NODE_OPTIONS.
function keepHookInChildren(withHook) {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    options.envPairs = options.envPairs?.map((pair) => {
      const [, value] = /^NODE_OPTIONS=(.*)$/s.exec(pair) ?? [];
      return value === undefined ? pair : `NODE_OPTIONS=${withHook(value)}`;
    });
    return spawn.call(this, options);
  };
}

if (isMainThread && process.env.DEVTOOLS_EXCHANGE) {
  const { unhook, withHook } = require("./script_shims.cjs");
  const program = programPath();
  const runner = runnerOf(program);
  const otherRunner = OTHER_RUNNERS.exec(program)?.[1];
  if (runner || otherRunner) unhook(process.env);
  else keepHookInChildren(withHook);

  if (runner) follow(runner, program);
  else if (otherRunner) leaveAlone(otherRunner);
  else if (COVERAGE_WRAPPERS.test(program)) dropCoverageThresholds();
  else if (process.argv[1] && !program.includes("/node_modules/")) require("./node_alone.cjs").followIfTests();
}

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:script_hook
