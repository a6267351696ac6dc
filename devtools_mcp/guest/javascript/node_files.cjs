// Finds the files that `node --test` would run, for when only some of them are wanted.
"use strict";

const fs = require("node:fs");
const { relative, request, wantedPaths } = require("./common.cjs");

// Where we start the runner ourselves, its only other options are those that load TypeScript.
const HAS_LOADER = request.direct && process.execArgv.some((option) => option !== "--test");
const EXTENSION = process.features.typescript || HAS_LOADER ? "\\.[cm]?[jt]s$" : "\\.[cm]?js$";
const NAMED_AS_TEST = new RegExp(`(?:(?:^|/)test(?:-[^/]*)?|[._-]test)${EXTENSION}`);
const IN_TEST_FOLDER = new RegExp(`(?:^|/)test/.*${EXTENSION}`);
const GLOB_TO_REGEX = {
  "**/": "(?:.*/)?",
  "**": ".*",
  "*": "[^/]*",
  "?": "[^/]",
  "{": "(?:",
  "}": ")",
  ",": "|",
};
const GLOB_OR_REGEX_SIGN = /\*\*\/?|[*?{},.+^$()|\\]/g;

// Whether `node --test` would run the file when given no pattern.
function isTestByDefault(file) {
  if (NAMED_AS_TEST.test(file)) return true;
  if (!IN_TEST_FOLDER.test(file)) return false;
  // Node.js runs every file in test/. A project whose script does not use it may keep other tools there.
  return !request.direct || fs.readFileSync(file, "utf8").includes("node:test");
}

function* walk(folder) {
  for (const entry of fs.readdirSync(folder || ".", { withFileTypes: true })) {
    if (entry.name === "node_modules" || entry.name.startsWith(".")) continue;
    if (entry.isDirectory()) yield* walk(`${folder}${entry.name}/`);
    else yield folder + entry.name;
  }
}

// Returns a test for files, from a glob or a path in the test script of package.json.
function matcher(pattern) {
  if (fs.existsSync(pattern) && fs.statSync(pattern).isFile()) {
    return (file) => relative(file) === relative(pattern);
  }
  const clean = pattern.replace(/^\.(\/|$)|\/$/g, "");
  if (fs.existsSync(pattern) && fs.statSync(pattern).isDirectory()) {
    const prefix = clean ? `${clean}/` : "";
    return (file) => file.startsWith(prefix) && isTestByDefault(file);
  }
  const source = clean.replace(GLOB_OR_REGEX_SIGN, (sign) => GLOB_TO_REGEX[sign] ?? `\\${sign}`);
  return (file) => new RegExp(`^${source}$`).test(file);
}

// Their paths from the working folder.
function testFiles(patterns) {
  const useDefault = patterns.length === 0 || request.unfiltered;
  const matchers = useDefault ? [isTestByDefault] : patterns.map(matcher);
  const named = new Set(request.unfiltered ? wantedPaths : []);
  const isTest = (file) => named.has(relative(file)) || matchers.some((matches) => matches(file));
  // The shell may have expanded a pattern to files that the walk leaves out.
  const given = patterns.filter((pattern) => /(?:^|\/)\.[^/]/.test(pattern) && fs.existsSync(pattern));
  return [...walk(""), ...given].filter(isTest).sort();
}

module.exports = { testFiles };

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:node_files
