// In mocha's process: picks the files and the tests, and reports each at once. The project's reporter stays.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const common = require("./common.cjs");

const { cut, emit, emitFailure, emitFileFailure, emitIds, framesOf, mark } = common;
const { relative, request, takeFiles, testId, wants } = common;
const { setTimeout } = globalThis; // tests fake the clock

const LINGER_MS = 3000; // after the last test, for a server or a timer that keeps the process alive
const DECLARES_TESTS = /(?<![\w.])(?:describe|context|suite|it|specify|test)(?:\.only|\.skip)?\s*\(/;
const PLACE_OF_SYNTAX_ERROR = /^((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+)\n/;

const library = ["mocha.cjs", "mocha.js"].map((name) => path.join(process.env.DEVTOOLS_MOCHA, "lib", name));
const Mocha = require(library.find((file) => fs.existsSync(file)));
let unloadedFiles = 0;

// Tests may use mocha as a library, so each method is replaced for its first call only.
function wrapOnce(prototype, name, wrapper) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    prototype[name] = original;
    return wrapper(this, (...given) => original.apply(this, given), args);
  };
}

// A file with no tests of its own may set up the others, so it is always loaded.
function filesToLoad(mocha) {
  const setup = new Set([mocha.options.file ?? []].flat().map((file) => path.resolve(file)));
  const files = mocha.files.map((file) => path.resolve(file));
  const taken = new Set(takeFiles(files));
  const declaresTests = (file) => DECLARES_TESTS.test(fs.readFileSync(file, "utf8"));
  return files.filter((file) => taken.has(file) || setup.has(file) || !declaresTests(file));
}

function reportUnloaded(file, error) {
  const stack = cut(error?.stack ?? "");
  const place = PLACE_OF_SYNTAX_ERROR.exec(stack);
  const frames = place ? [{ file: place[1], line: Number(place[2]) }] : framesOf(stack);
  emitFileFailure(relative(file), error, { frames, fallback: { file } });
}

// mocha stops at the first file that does not load. We go on, unless that left a suite half declared.
wrapOnce(Mocha.prototype, "loadFilesAsync", async (mocha, load, args) => {
  const files = filesToLoad(mocha);
  mocha.files = [];
  await load(...args); // even with no file, this tells mocha not to load them again
  for (const file of files) {
    const suites = mocha.suite.suites.length;
    mocha.files = [file];
    try {
      await load(...args);
    } catch (error) {
      reportUnloaded(file, error);
      if (mocha.suite.suites.length > suites) throw error;
      console.error(error);
      unloadedFiles++;
    }
  }
  mocha.files = files;
});

wrapOnce(Mocha.prototype, "run", (mocha, run, [done]) => {
  if (request.list || request.name || request.ids.length) mocha.options.failZero = false;
  return run((failures) => {
    const code = Math.min(failures + unloadedFiles, 255);
    process.exitCode = code; // mocha sets it only as the process exits, after script_hook.cjs has read it
    mark("finished");
    setTimeout(() => process.exit(), LINGER_MS).unref();
    done(code);
  });
});

wrapOnce(Mocha.Runner.prototype, "run", (runner, run, args) => {
  follow(runner);
  return run(...args);
});

const fileOf = (node) => node && (node.file ?? fileOf(node.parent));
const namesOf = (node) => (node.parent ? [...namesOf(node.parent), node.title] : []);
const idOf = (node) => testId(fileOf(node) ?? ".", namesOf(node));
const suitesIn = (suite) => [suite, ...suite.suites.flatMap(suitesIn)];

function choose(runner) {
  const passesGrep = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  const chosen = [];
  const others = [];
  for (const suite of suitesIn(runner.suite)) {
    const tests = suite.tests.filter(passesGrep);
    const wanted = new Set(tests.filter((test) => wants(idOf(test))));
    for (const test of tests) (wanted.has(test) ? chosen : others).push(idOf(test));
    suite.tests = request.list ? [] : [...wanted];
  }
  emitIds("others", others);
  if (request.list) emitIds("listed", chosen);
  else emit("more", { count: chosen.length });
}

// Assertion libraries shorten the values in a message, and leave the diff to mocha.
function diffOf(error) {
  const hasValues = error?.expected !== undefined && error.showDiff !== false;
  if (!hasValues || /^[-+] /m.test(error.message)) return "";
  const text = (value) => (typeof value === "string" ? value : Mocha.utils.stringify(value));
  const [actual, expected] = [text(error.actual), text(error.expected)];
  return actual === expected ? "" : Mocha.reporters.Base.generateDiff(actual, expected).replace(/^ {6}/gm, "");
}

function follow(runner) {
  const finished = new WeakSet();
  let running = null;
  let frames = [];

  function finish(test, outcome) {
    emit("finish", { id: idOf(test), outcomes: [outcome] });
    finished.add(test);
    running = null;
  }

  // This makes the stack's paths relative, before any listener sees it.
  const { fail } = runner;
  runner.fail = function (test, error, ...rest) {
    frames = framesOf(cut(error?.stack ?? ""));
    return fail.call(this, test, error, ...rest);
  };

  runner.on("start", () => choose(runner));
  runner.on("test", (test) => {
    running = test;
    emit("start", { id: idOf(test) });
  });
  runner.on("pass", (test) => finish(test, "passed"));
  runner.on("pending", (test) => finish(test, "skipped"));
  runner.on("fail", (failed, error) => {
    const hints = { frames, diff: diffOf(error), fallback: { file: fileOf(failed) } };
    if (failed.type === "test" && !finished.has(failed)) {
      emitFailure(idOf(failed), error, hints);
      finish(failed, "failed");
      return;
    }
    // A hook, which keeps the rest of its suite from running, or a test that had ended already.
    if (failed.type === "hook" && running) emit("leave", { id: idOf(running) });
    const holder = failed.type === "hook" ? failed.parent : failed;
    emitFileFailure(holder?.parent && fileOf(holder) ? idOf(holder) : "", error, hints);
  });
}
