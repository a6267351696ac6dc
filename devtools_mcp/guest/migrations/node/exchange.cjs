// The guest's side of a migration job: the worker's messages come as files, and events go back as lines.
// migrations/code/messages.py describes them.
"use strict";

// Bound now, before files.cjs or the project replaces any of them.
const { openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const POLL_MILLISECONDS = 2;
const MAX_TEXT = 20000;
// `at name (/a/b.js:3:7)` or `at file:///a/b.js:3:7`. The groups are the file and the line.
const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?$/;

const folder = process.env.DEVTOOLS_EXCHANGE;
const request = JSON.parse(readFileSync(path.join(folder, "request.json"), "utf8"));
const root = realpathSync(request.root);
const eventsFile = openSync(path.join(folder, "events.jsonl"), "a");
const sleeper = new Int32Array(new SharedArrayBuffer(4));
let messagesRead = 0;

class Refusal extends Error {
  constructor(code, message, next = "") {
    super(message);
    this.fields = { code, message, next };
  }
}

function emit(event, fields = {}) {
  const line = Buffer.from(JSON.stringify({ event, ...fields }) + "\n");
  for (let written = 0; written < line.length; ) {
    written += writeSync(eventsFile, line, written);
  }
}

// It blocks, so that no statement of the project's runs while the worker decides.
function nextMessage() {
  messagesRead += 1;
  const file = path.join(folder, `message-${messagesRead}.json`);
  for (;;) {
    try {
      return JSON.parse(readFileSync(file, "utf8"));
    } catch {
      Atomics.wait(sleeper, 0, 0, POLL_MILLISECONDS); // until the file is there, and whole
    }
  }
}

// For where an exception could be caught by the project, which would then carry on.
function refuseAndExit(code, message, next = "") {
  emit("refusal", { code, message, next });
  process.reallyExit(1);
}

// `load` gives an object. Each message names a method of it, which returns the answer's fields.
async function serve(load, { loadedFiles = {}, describe = describeError } = {}) {
  function report(error) {
    if (error instanceof Refusal) emit("refusal", error.fields);
    else emit("error", describe(error));
  }
  process.on("uncaughtException", (error) => {
    report(error);
    process.reallyExit(1);
  });
  let tool;
  for (;;) {
    const { do: method, ...fields } = nextMessage();
    try {
      tool ??= await load();
      emit("answer", { ...(await tool[method](fields)), files: loadedFiles });
    } catch (error) {
      report(error);
    }
  }
}

function describeError(error) {
  const stack = String(error?.stack ?? error);
  const kind = String(error?.name ?? "Error").slice(0, 100);
  const [place] = framesOf(stack);
  const message = cut(`${kind}: ${error?.message ?? error}`);
  return { kind, message, detail: cut(stack), ...place };
}

// Those in the project's own files, the innermost first.
function framesOf(stack) {
  const frames = [];
  for (const line of stack.split("\n")) {
    const found = FRAME.exec(line);
    const file = found && relative(found[1]);
    if (file) frames.push({ file, line: Number(found[2]) });
  }
  return frames;
}

// The path from the root. Empty if it is not the project's own file.
function relative(file) {
  const text = String(file);
  const absolute = text.startsWith("file://") ? fileURLToPath(text) : path.resolve(text);
  const fromRoot = path.relative(root, absolute);
  const parts = fromRoot.split(path.sep);
  if (parts[0] === ".." || path.isAbsolute(fromRoot) || parts.includes("node_modules")) return "";
  return parts.join("/");
}

function absolute(fromRoot) {
  return path.join(root, fromRoot);
}

function cut(text) {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}...` : text;
}

module.exports = {
  Refusal,
  absolute,
  cut,
  describeError,
  emit,
  framesOf,
  nextMessage,
  refuseAndExit,
  relative,
  request,
  serve,
};
