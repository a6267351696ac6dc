// Runs test files as `node --test` does, and reports each file that fails as a whole.
// node_hook.cjs reports their tests.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { run } = require("node:test");
const { spec } = require("node:test/reporters");
const common = require("./common.cjs");

const { MAX_TEXT, cut, emitFileFailure, endOnExit, framesOf, relative, request, wantsFile } = common;

const EXTENSION = process.features.typescript ? "\\.[cm]?[jt]s$" : "\\.[cm]?js$";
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
// For an uncaught error, Node.js prints `file:line`, that line, a caret, and then the error.
const PRINTED_PLACE = /^((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+)$/m;
const PRINTED_ERROR = /^(\w*(?:Error|Exception))\b.*(?:\n(?!\s+at |\n).*)*/m;

// Whether `node --test` would run the file when given no pattern.
function isTestByDefault(file) {
  if (NAMED_AS_TEST.test(file)) return true;
  if (!IN_TEST_FOLDER.test(file)) return false;
  // Node.js runs every file in test/. A project whose script does not use it may keep other tools there.
  return request.scripted || fs.readFileSync(file, "utf8").includes("node:test");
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
  const clean = pattern.replace(/^\.(\/|$)|\/$/g, "");
  if (fs.existsSync(pattern) && fs.statSync(pattern).isDirectory()) {
    const prefix = clean ? `${clean}/` : "";
    return (file) => file.startsWith(prefix) && isTestByDefault(file);
  }
  const source = clean.replace(GLOB_OR_REGEX_SIGN, (sign) => GLOB_TO_REGEX[sign] ?? `\\${sign}`);
  return (file) => new RegExp(`^${source}$`).test(file);
}

function testFiles() {
  const matchers = request.patterns.length ? request.patterns.map(matcher) : [isTestByDefault];
  const named = new Set(request.ids.map((id) => id.split("::")[0]));
  const isTest = (file) => named.has(relative(file)) || matchers.some((matches) => matches(file));
  const found = [...walk("")].filter((file) => wantsFile(file) && isTest(file));
  return found.sort().map((file) => path.resolve(file));
}

function howItEnded(error) {
  if (error.exitCode === undefined) return error.message;
  if (error.signal) return `the file's process was killed by ${error.signal}`;
  return `the file's process exited with code ${error.exitCode}`;
}

// `error` says only that the file's process failed. The cause is in what it printed.
function reportFailedFile(file, error, printed) {
  const text = cut(printed);
  const frames = framesOf(text);
  const place = PRINTED_PLACE.exec(text);
  if (place) frames.unshift({ file: place[1], line: Number(place[2]) });
  const found = PRINTED_ERROR.exec(text);
  const cause = found ? { name: found[1], message: found[0] } : { message: howItEnded(error) };
  emitFileFailure(relative(file), cause, { frames, fallback: { file } });
}

const files = testFiles();
const stderrByFile = new Map();
let lateError = ""; // one that came after its test had ended
process.env.DEVTOOLS_TEST_FILE = "next"; // for node_hook.cjs
const stream = run({ files, concurrency: request.concurrency || true, timeout: request.timeout || Infinity });
stream.on("test:stderr", ({ file, message }) => {
  const earlier = stderrByFile.get(file) ?? "";
  stderrByFile.set(file, `${earlier}${message.trimEnd()}\n`.slice(-MAX_TEXT));
});
// A late error names no file, but it comes just before its file's verdict.
stream.on("test:diagnostic", ({ message }) => {
  if (message.includes("generated asynchronous activity")) {
    lateError = message.replace(/^\w+: /, "Error: ");
  }
});
stream.on("test:fail", ({ name, file, nesting, todo, details }) => {
  if (todo === undefined) process.exitCode = 1;
  const isWholeFile = nesting === 0 && path.resolve(name) === file;
  if (!isWholeFile) return;
  const printed = lateError || stderrByFile.get(file) || "";
  reportFailedFile(file, details.error, printed);
  lateError = "";
});
stream.on("end", endOnExit);
stream.compose(new spec()).pipe(process.stdout);
