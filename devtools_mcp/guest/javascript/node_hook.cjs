// Loaded before each test file: picks its tests and reports each at once.
// Node's reporters cannot: they hear nothing from a file that spins or exits, and its name filters are inexact.
"use strict";

// Only in a test file's own process: not in the main one, nor in what a test starts.
if (process.env.DEVTOOLS_TEST_FILE === "next" && !process.execArgv.includes("--test")) {
  process.env.DEVTOOLS_TEST_FILE = "taken";
  onFirstTest(reportTestsOf(process.argv[1]));
}

// Calls `use` with the prototype of tests. Their class is not exported, but each test is an async resource.
function onFirstTest(use) {
  const { createHook } = require("node:async_hooks");
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      use(Object.getPrototypeOf(resource));
    },
  }).enable();
}

// Returns the function that patches that prototype.
function reportTestsOf(file) {
  const { existsSync, writeFileSync } = require("node:fs");
  const common = require("./common.cjs");
  const { emit, emitFailure, emitFileFailure, exchange, relative, request, testId, wants } = common;

  const stopMark = `${exchange}/failed`; // for fail_fast: this file tells the other processes to stop
  const pending = new Set(); // wanted, and not yet reported
  const started = new Set();
  const ending = []; // tests whose postRun has begun, and that are not yet reported

  // A test with no parent is the root, which stands for the file.
  const namesOf = (test) => (test.parent ? [...namesOf(test.parent), test.name] : []);
  const idOf = (test) => (test.parent ? testId(file, namesOf(test)) : relative(file));
  const isSuite = (test) => !test.parent || test.reportedType === "suite";
  const hasWantedSubtest = (id) => request.ids.some((wanted) => wanted.startsWith(`${id} > `));
  const hintsFor = (test) => ({ fallback: test.loc ?? { file } });

  // Node.js wraps what a test throws in an error of its own.
  function causeOf({ error }) {
    if (error.code !== "ERR_TEST_FAILURE") return error;
    return error.cause ?? error;
  }

  function outcomeOf(test) {
    if (test.skipped || test.isTodo) return "skipped";
    return test.error ? "failed" : "passed";
  }

  function skip(test) {
    Object.assign(test, { fn() {}, skipped: true });
    pending.delete(test);
  }

  function pick(test) {
    if (test.filtered) return; // by the script's own options; Node.js does not count it
    const id = idOf(test);
    const wanted = wants(id) || hasWantedSubtest(id);
    if (!wanted || request.list) {
      emit(wanted ? "listed" : "others", { ids: [id] });
      skip(test);
      return;
    }
    pending.add(test);
    emit("more", { count: 1 });
  }

  function report(test) {
    const ownFault = test.error && test.error.failureType !== "subtestsFailed";
    if (isSuite(test)) {
      if (ownFault && test.parent) emitFileFailure(idOf(test), causeOf(test), hintsFor(test));
      return;
    }
    if (!pending.delete(test)) return;
    const outcome = outcomeOf(test);
    if (outcome === "failed") {
      // A failed `before` hook is the cause for all the tests that it stopped.
      const stoppedByHook = test.parent.error?.failureType === "hookFailed";
      const culprit = stoppedByHook ? test.parent : test;
      if (ownFault) emitFailure(idOf(test), causeOf(culprit), hintsFor(test));
      if (request.fail_fast) writeFileSync(stopMark, "");
    }
    emit("finish", { id: idOf(test), outcomes: [outcome] });
    // After a subtest, its parent is the running test again.
    if (pending.has(test.parent)) emit("start", { id: idOf(test.parent) });
  }

  function patch(testPrototype) {
    const { createSubtest, run, postRun } = testPrototype;
    testPrototype.createSubtest = function (...args) {
      const test = createSubtest.apply(this, args);
      if (!isSuite(test)) pick(test);
      return test;
    };
    testPrototype.run = function (...args) {
      // postRun starts the next test before it returns, so report the one that is ending first.
      for (const test of ending.splice(0)) report(test);
      if (request.fail_fast && pending.has(this) && existsSync(stopMark)) skip(this);
      if (pending.has(this)) {
        if (pending.has(this.parent)) emit("leave", { id: idOf(this.parent) });
        started.add(this);
        emit("start", { id: idOf(this) });
      }
      return run.apply(this, args);
    };
    testPrototype.postRun = function (...args) {
      ending.push(this);
      const result = postRun.apply(this, args);
      if (ending.at(-1) === this) report(ending.pop());
      return result;
    };
  }

  // Otherwise a test that calls process.exit(0) would end its file as if all were well.
  const exit = process.exit;
  process.exit = function (...args) {
    const error = new Error(`process.exit(${args[0] ?? ""}) was called before the tests had finished`);
    const running = [...pending].filter((test) => started.has(test));
    for (const test of running) {
      emitFailure(idOf(test), error);
      emit("finish", { id: idOf(test), outcomes: ["failed"] });
    }
    if (pending.size && !running.length) emitFileFailure(relative(file), error);
    pending.clear();
    return exit.apply(this, args);
  };

  return patch;
}

module.exports = { onFirstTest, reportTestsOf };

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:node_hook
