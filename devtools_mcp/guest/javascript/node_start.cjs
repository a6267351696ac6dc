// Runs the script's `node --test` again, with our reporter. Node.js has read its options by now.
"use strict";

const { spawnSync } = require("node:child_process");
const path = require("node:path");
const { without } = require("./arguments.cjs");
const { mark, request, takeFiles } = require("./common.cjs");
const { testFiles } = require("./node_files.cjs");

const HAS_GLOBS = parseInt(process.versions.node) >= 21;

function count(args, option) {
  return args.filter((word) => word.split("=")[0] === option).length;
}

// With several reporters, each needs a destination.
function reporters(args) {
  const options = count(args, "--test-reporter") ? [] : ["--test-reporter=spec"];
  if (!count(args, "--test-reporter-destination")) options.push("--test-reporter-destination=stdout");
  const ours = require("node:url").pathToFileURL(path.join(__dirname, "node_reporter.cjs"));
  return [...options, `--test-reporter=${ours}`, "--test-reporter-destination=stdout"];
}

function literally(file) {
  return `./${HAS_GLOBS ? file.replace(/[[\]*?(){}!+@]/g, "[$&]").replaceAll("[!]", "!") : file}`;
}

exports.runsTests = () => true;

exports.mayFilter = () => true; // by default it takes only files with certain names

exports.prepare = (patterns, { partial, mayBeEmpty, asked }) => {
  let options = without(process.execArgv, /^--watch(?:-preserve-output)?$/);
  options = without(options, /^--(?:experimental-)?test-isolation$/, /./); // node_hook.cjs follows one file
  if (partial) options = without(options, /^--test-coverage-(?:lines|branches|functions)$/, /./);
  options = ["--require", path.join(__dirname, "node_hook.cjs"), ...options, ...reporters(options), ...asked];

  // Where all is wanted, Node.js finds the files itself.
  const files = takeFiles(testFiles(patterns));
  if (mayBeEmpty && files.length === 0) {
    mark("finished");
    process.exit(0);
  }
  const env = { ...process.env, DEVTOOLS_TEST_FILE: "next" };
  const needsExpanding = !HAS_GLOBS && files.length > 0 && patterns.some((pattern) => pattern.includes("*"));
  const paths = mayBeEmpty || needsExpanding ? files.map(literally) : patterns;
  const result = spawnSync(process.execPath, [...options, ...paths], { env, stdio: "inherit" });
  process.exit(result.status ?? 1);
};

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:node_start
