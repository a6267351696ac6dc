// In the main process of `node --test`: reports what concerns a file as a whole. node_hook.cjs reports its tests.
"use strict";

const path = require("node:path");
const common = require("./common.cjs");

const { MAX_TEXT, cut, emit, emitFailure, emitFileFailure, framesOf, mark, relative, request, wants } = common;
// For an uncaught error, Node.js prints `file:line`, that line, a caret, and then the error.
const PRINTED_PLACE = /^((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+)$/m;
const PRINTED_ERROR = /^(\w*(?:Error|Exception))\b.*(?:\n(?!\s+at |\n).*)*/m;

function howItEnded(error) {
  if (error.exitCode === undefined) return error.message;
  if (error.signal) return `the file's process was killed by ${error.signal}`;
  return `the file's process exited with code ${error.exitCode}`;
}

// A file that declares no test is one test: it passes unless it throws.
function countAsTest(file, outcome) {
  emit("more", { count: 1 });
  emit("finish", { id: relative(file), outcomes: [outcome] });
}

function reportPassedFile(file) {
  if (!wants(relative(file))) return;
  if (request.list) emit("listed", { ids: [relative(file)] });
  else countAsTest(file, "passed");
}

// `error` says only that the file's process failed. The cause is in what it printed.
function reportFailedFile(file, error, printed) {
  const text = cut(printed);
  const frames = framesOf(text);
  const place = PRINTED_PLACE.exec(text);
  if (place) frames.unshift({ file: place[1], line: Number(place[2]) });
  const found = PRINTED_ERROR.exec(text);
  const cause = found ? { name: found[1], message: found[0] } : { message: howItEnded(error) };
  const hints = { frames, fallback: { file } };
  if (cause.name === "AssertionError") {
    emitFailure(relative(file), cause, hints);
    countAsTest(file, "failed");
  } else {
    emitFileFailure(relative(file), cause, hints);
  }
}

module.exports = async function* (events) {
  const stderrByFile = new Map();
  let lateError = ""; // one that came after its test had ended
  for await (const { type, data } of events) {
    const file = data?.file && path.resolve(data.file);
    const isWholeFile = file && data.nesting === 0 && path.resolve(data.name ?? "") === file;
    if (type === "test:stderr") {
      const earlier = stderrByFile.get(file) ?? "";
      stderrByFile.set(file, `${earlier}${data.message.trimEnd()}\n`.slice(-MAX_TEXT));
    } else if (type === "test:diagnostic" && data.message.includes("generated asynchronous activity")) {
      // A late error names no file, but it comes just before its file's verdict.
      lateError = data.message.replace(/^\w+: /, "Error: ");
    } else if (type === "test:pass" && isWholeFile) {
      reportPassedFile(file);
    } else if (type === "test:fail" && isWholeFile) {
      reportFailedFile(file, data.details.error, lateError || stderrByFile.get(file) || "");
      lateError = "";
    }
  }
  mark("finished");
};

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:node_reporter
