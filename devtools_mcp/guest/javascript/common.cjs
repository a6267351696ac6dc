// What the JavaScript runners share: the request, the events (see testing/runners/events.py), ids and failures.
"use strict";

// Bound now, as tests mock such functions.
const { openSync, readFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect, stripVTControlCharacters } = require("node:util");
const { stringify } = JSON;

const MAX_TEXT = 60000;
const SHOWN_ID = 300; // longer ids are shown cut
const MASK = /\[REDACTED[^\]]*\]/;
const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?(?: \{)?$/;

const exchange = process.env.DEVTOOLS_EXCHANGE;
const request = JSON.parse(readFileSync(path.join(exchange, "request.json"), "utf8"));
const stream = openSync(path.join(exchange, "events.jsonl"), "a");
const ids = new Set(request.ids);
const paths = request.ids.map((id) => id.split("::")[0]);
const inexact = request.ids.filter((id) => MASK.test(id) || id.length === SHOWN_ID);

function emit(event, fields) {
  writeSync(stream, stringify({ event, ...fields }) + "\n");
}

function emitIds(event, all) {
  for (let at = 0; at < all.length; at += 200) emit(event, { ids: all.slice(at, at + 200) });
}

// The path from the root, if it is the project's own file.
function relative(file) {
  const full = String(file).startsWith("file://") ? fileURLToPath(file) : String(file).replace(/\?.*/, "");
  const parts = path.relative(request.root, full).split(path.sep);
  return parts[0] === ".." || parts.includes("node_modules") ? "" : parts.join("/");
}

function testId(file, names) {
  return `${relative(file)}::${names.join(" > ").replace(/[\x00-\x1f\x7f-\x9f]/g, " ")}`.slice(0, 4096);
}

function within(file, folder) {
  return file === folder || file.startsWith(`${folder}/`);
}

function wantsFile(file) {
  const own = relative(file);
  if (request.nested.some((folder) => within(own, folder))) return false;
  return !paths.length || paths.some((each) => within(own, each));
}

function hasId(id) {
  if (!ids.size || ids.has(id)) return true;
  const start = id.indexOf("::");
  for (const border of id.matchAll(/\/|::| > /g)) {
    const counts = border[0] === " > " ? border.index > start : border.index <= start;
    if (counts && ids.has(id.slice(0, border.index))) return true;
  }
  return inexact.some((each) => {
    const parts = each.split(MASK);
    return id.startsWith(parts[0]) && parts.every((part) => id.includes(part));
  });
}

function wants(id) {
  const fromFileName = id.slice(id.lastIndexOf("/", id.indexOf("::")) + 1);
  return hasId(id) && fromFileName.toLowerCase().includes(request.name.toLowerCase());
}

// Between words: half a secret could not be recognised and masked.
function cut(text) {
  const plain = stripVTControlCharacters(String(text));
  if (plain.length <= MAX_TEXT) return plain;
  const end = Math.max(plain.lastIndexOf(" ", MAX_TEXT), plain.lastIndexOf("\n", MAX_TEXT), 0);
  return `${plain.slice(0, end)}\n[${plain.length - end} characters cut]`;
}

function framesOf(stack) {
  const found = stack.split("\n").map((line) => FRAME.exec(line.slice(0, 2000)));
  return found.filter(Boolean).map(([, file, line]) => ({ file, line: Number(line) }));
}

// `known` can give `frames` and a `diff` that the runner made, and a `fallback` place.
function fail(id, thrown, known = {}) {
  const error = thrown && typeof thrown === "object" ? thrown : { message: String(thrown) };
  const said = typeof error.message === "string" ? error.message : inspect(thrown);
  const type = typeof error.name === "string" ? error.name : "Error";
  const summary = cut(said.startsWith(type) ? said : `${type}: ${said}`).replace(/\n\s*\n/g, "\n");
  const frames = known.frames?.length ? known.frames : framesOf(cut(error.stack ?? ""));
  const own = frames.filter((frame) => relative(frame.file));
  const place = own[0] ?? known.fallback ?? {};
  const message = known.diff ? `${summary.trimEnd()}\n${cut(known.diff).replace(/\n\s*\n/g, "\n")}` : summary;
  const trace = own.map((frame) => `    at ${relative(frame.file)}:${frame.line}`);
  const behind = error.cause ? [`Behind it:\n${cut(error.cause.stack ?? inspect(error.cause))}`] : [];
  emit("failure", {
    id,
    type,
    message,
    file: place.file ? relative(place.file) : "",
    line: place.line || 0,
    detail: [message, ...trace, ...behind].join("\n"),
  });
}

// A file that did not load, or an error outside any test.
function failOutside(id, thrown, known) {
  fail(id, thrown, known);
  emit("unloaded", { id, outcome: "error" });
}

// The real exit code is known only when the process ends.
function endOnExit() {
  process.once("exit", (code) => emit("end", { exit_code: Number(process.exitCode ?? code) }));
}

module.exports = {
  cut, emit, emitIds, endOnExit, exchange, fail, failOutside, framesOf, relative, request, testId, wants, wantsFile,
};
