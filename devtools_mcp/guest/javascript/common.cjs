// What the JavaScript runners share: the request, the events, test ids and failures.
// testing/runners/events.py describes the events.
"use strict";

// Bound now, as tests mock such functions.
const { appendFileSync, openSync, readFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect, stripVTControlCharacters } = require("node:util");
const { stringify } = JSON;
const { uptime } = process;

const MAX_TEXT = 60000;
const MAX_ID = 4096;
const MAX_FRAME_LENGTH = 2000;
const IDS_PER_EVENT = 200;
const SHOWN_ID = 300; // longer ids are shown cut
const MASK = /\[REDACTED[^\]]*\]/;
const CONTROL_CHARACTERS = /[\x00-\x1f\x7f-\x9f]/g;
// `at name (/a/b.js:3:7)` or `at file:///a/b.js:3:7`. The groups are the file and the line.
const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?(?: \{)?$/;

const exchange = process.env.DEVTOOLS_EXCHANGE;
const request = JSON.parse(readFileSync(path.join(exchange, "request.json"), "utf8"));
const eventsFile = openSync(path.join(exchange, "events.jsonl"), "a");
const wantedIds = new Set(request.ids);
const wantedPaths = request.ids.map((id) => id.split("::")[0]);
// An agent can only send an id as it was shown, which may be masked or cut.
const inexactIds = request.ids.filter((id) => MASK.test(id) || id.length === SHOWN_ID);

// A script can start several runners, and they can run the same test. `run` tells them apart.
const run = (process.env.DEVTOOLS_RUN ??= String(process.pid));

function emit(event, fields) {
  writeSync(eventsFile, stringify({ event, run, ...fields }) + "\n");
}

// Marks say what the script started. testing/runners/javascript/script_log.py describes them.
function mark(kind, fields) {
  const line = stringify({ kind, run, seconds: uptime(), ...fields });
  appendFileSync(path.join(exchange, "marks.jsonl"), line + "\n");
}

function readMarks(kind) {
  const lines = readFileSync(path.join(exchange, "marks.jsonl"), "utf8").split("\n");
  const marks = lines.filter(Boolean).map((line) => JSON.parse(line));
  return marks.filter((each) => each.kind === kind);
}

// In batches, since the size of an event is limited.
function emitIds(event, ids) {
  for (let start = 0; start < ids.length; start += IDS_PER_EVENT) {
    emit(event, { ids: ids.slice(start, start + IDS_PER_EVENT) });
  }
}

// The path from the root. Empty if it is not the project's own file.
function relative(file) {
  const parts = path.relative(request.root, toPath(file)).split(path.sep);
  if (parts[0] === ".." || parts.includes("node_modules")) return "";
  return parts.join("/");
}

function toPath(file) {
  const text = String(file);
  if (text.startsWith("file://")) return fileURLToPath(file);
  return text.replace(/\?.*/, ""); // Vite adds a query to some modules
}

// `names` are those of the enclosing suites, then the test's own.
function testId(file, names) {
  const title = names.join(" > ").replace(CONTROL_CHARACTERS, " ");
  return `${relative(file)}::${title}`.slice(0, MAX_ID);
}

function isWithin(file, folder) {
  return folder === "" || file === folder || file.startsWith(`${folder}/`);
}

// Whether the request's ids take in all of the working folder.
function wantsWholeFolder() {
  return request.ids.length === 0 || request.ids.some((id) => isWithin(relative("."), id));
}

// Whether only some of the tests under the working folder are wanted. They would miss a coverage threshold.
function isPartial() {
  return Boolean(request.list || request.name || request.narrowed) || !wantsWholeFolder();
}

function wantsFile(file) {
  const fromRoot = relative(file);
  const belongsToAnotherSuite = request.nested.some((folder) => isWithin(fromRoot, folder));
  if (belongsToAnotherSuite) return false;
  return wantedPaths.length === 0 || wantedPaths.some((wanted) => isWithin(fromRoot, wanted));
}

// Of the files that a runner has found, those that it is to run.
function takeFiles(files) {
  // Without its filters, each runner of a script would take the same file.
  const byOthers = request.unfiltered ? readMarks("took").filter((each) => each.run !== run) : [];
  const taken = new Set(byOthers.flatMap((each) => each.files));
  const wanted = files.filter((file) => wantsFile(file) && !taken.has(relative(file)));
  mark("took", { files: wanted.map(relative) });
  return wanted;
}

// Whether the request names this test, or a folder, file or suite that holds it.
function hasId(id) {
  if (wantedIds.size === 0 || wantedIds.has(id)) return true;
  const pathEnd = id.indexOf("::");
  for (const separator of id.matchAll(/\/|::| > /g)) {
    // Only ` > ` separates within the title, and only the others within the path.
    const inTitle = separator.index > pathEnd;
    const separates = separator[0] === " > " ? inTitle : !inTitle;
    if (separates && wantedIds.has(id.slice(0, separator.index))) return true;
  }
  return inexactIds.some((inexact) => fitsInexactId(id, inexact));
}

function fitsInexactId(id, inexact) {
  const parts = inexact.split(MASK);
  return id.startsWith(parts[0]) && parts.every((part) => id.includes(part));
}

function wants(id) {
  const lastSlash = id.lastIndexOf("/", id.indexOf("::"));
  const withoutFolders = id.slice(lastSlash + 1);
  return hasId(id) && withoutFolders.toLowerCase().includes(request.name.toLowerCase());
}

// Strips colours, and cuts between words: half a secret could not be recognised and masked.
function cut(text) {
  const plain = stripVTControlCharacters(String(text));
  if (plain.length <= MAX_TEXT) return plain;
  const end = Math.max(plain.lastIndexOf(" ", MAX_TEXT), plain.lastIndexOf("\n", MAX_TEXT), 0);
  return `${plain.slice(0, end)}\n[${plain.length - end} characters cut]`;
}

function withoutBlankLines(text) {
  return text.replace(/\n\s*\n/g, "\n");
}

function framesOf(stack) {
  const frames = [];
  for (const line of stack.split("\n")) {
    const found = FRAME.exec(line.slice(0, MAX_FRAME_LENGTH));
    if (found) frames.push({ file: found[1], line: Number(found[2]) });
  }
  return frames;
}

// `hints` can give `frames` and a `diff` that the runner made, and a `fallback` place.
function emitFailure(id, thrown, hints = {}) {
  // JavaScript can throw any value.
  const error = thrown && typeof thrown === "object" ? thrown : { message: String(thrown) };
  const type = typeof error.name === "string" ? error.name : "Error";
  const text = typeof error.message === "string" ? error.message : inspect(thrown);
  const headed = text.startsWith(type) ? text : `${type}: ${text}`;
  let message = withoutBlankLines(cut(headed));
  if (hints.diff) {
    message = `${message.trimEnd()}\n${withoutBlankLines(cut(hints.diff))}`;
  }

  const frames = hints.frames?.length ? hints.frames : framesOf(cut(error.stack ?? ""));
  const projectFrames = frames.filter((frame) => relative(frame.file));
  const place = projectFrames[0] ?? hints.fallback ?? {};
  const detail = [message];
  for (const frame of projectFrames) {
    detail.push(`    at ${relative(frame.file)}:${frame.line}`);
  }
  if (error.cause) {
    detail.push(`Behind it:\n${cut(error.cause.stack ?? inspect(error.cause))}`);
  }
  emit("failure", {
    id,
    type,
    message,
    file: place.file ? relative(place.file) : "",
    line: place.line || 0,
    detail: detail.join("\n"),
  });
}

// For a file that did not load, or any other error outside a test.
function emitFileFailure(id, thrown, hints) {
  emitFailure(id, thrown, hints);
  emit("unloaded", { id, outcome: "error" });
}

module.exports = {
  MAX_TEXT,
  SHOWN_ID,
  cut,
  emit,
  emitFailure,
  emitFileFailure,
  emitIds,
  exchange,
  framesOf,
  isPartial,
  isWithin,
  mark,
  readMarks,
  relative,
  request,
  takeFiles,
  testId,
  wantedPaths,
  wants,
  wantsWholeFolder,
};

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:common
