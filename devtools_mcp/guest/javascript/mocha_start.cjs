// Turns the script's mocha command into one run that reports to us.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { has, withOptions, without } = require("./arguments.cjs");
const { emit, mark, request, wantedPaths } = require("./common.cjs");

function isParallel(args) {
  const configs = fs.readdirSync(".").filter((name) => name.startsWith(".mocharc."));
  const saysSo = (name) => /\bparallel["']?\s*:\s*true/.test(fs.readFileSync(name, "utf8"));
  return has(args, /^(?:-p|--parallel)$/) || configs.some(saysSo);
}

// Having started itself again, mocha passes on its child's code from a listener that runs after ours.
function markTheLastExitCode() {
  const { reallyExit } = process;
  process.reallyExit = (code) => {
    mark("exited", { code: Number(code) });
    reallyExit.call(process, code);
  };
}

exports.runsTests = (args) =>
  args[0] !== "init" && !has(args, /^(?:-V|--version|-h|--help|--list-interfaces|--list-reporters)$/);

exports.mayFilter = () => true; // by default it takes only ./test

exports.prepare = (given, { program }) => {
  // mocha may start itself again, with options for Node.js. Its own --require gets the hook there too.
  process.env.DEVTOOLS_MOCHA = path.dirname(path.dirname(program));
  const args = without(given, /^(?:-[wpb]|--(?:no-)?(?:watch|parallel|bail))$/);
  if (request.unfiltered) args.unshift(...new Set(wantedPaths.map((each) => path.join(request.root, each))));
  if (isParallel(given)) emit("note", { text: "mocha ran the files in one process, and not in parallel." });
  markTheLastExitCode();
  // These also overrule .mocharc. In parallel, a file's results would come only at its end.
  // mocha 12 would take --no-watch for an option of Node.js, and start itself again.
  const options = ["--watch=false", "--no-parallel", request.fail_fast ? "--bail" : "--no-bail"];
  const hook = `--require=${path.join(__dirname, "mocha_hook.cjs")}`;
  process.argv.splice(2, Infinity, hook, ...withOptions(args, options));
};
