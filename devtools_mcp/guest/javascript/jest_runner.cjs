// Wraps jest-circus, in the process that runs a test file: picks its tests and reports each at once.
"use strict";

const { createRequire } = require("node:module");
const { emit, emitFailure, emitIds, request, testId, wants } = require("./common.cjs");

const fromCli = createRequire(process.env.DEVTOOLS_JEST_CLI);
const fromConfig = createRequire(fromCli.resolve("jest-config"));
const circus = fromConfig("jest-circus/runner");

function testsIn(block) {
  return block.children.flatMap((child) => (child.type === "test" ? [child] : testsIn(child)));
}

function namesOf(node) {
  return node.parent ? [...namesOf(node.parent), node.name] : [];
}

// circus pairs what was thrown with an error made where the test was declared.
function errorOf(entry) {
  const [thrown, declared] = Array.isArray(entry) ? entry : [entry];
  const stack = `${thrown?.stack ?? ""}\n${declared?.stack ?? ""}`;
  if (typeof thrown?.message !== "string") {
    return { message: String(thrown ?? declared?.message), stack };
  }
  const name = thrown.matcherResult ? "Error" : thrown.name;
  return { name, message: thrown.message, cause: thrown.cause, stack };
}

// Returns a handler for circus's events about one file.
function eventHandler(file, project, environment) {
  const chosen = new Map(); // test -> its id, and a key that stays the same if the file is run again

  function choose(tests) {
    const others = [];
    for (const [index, test] of tests.entries()) {
      const id = testId(file, namesOf(test));
      if (wants(id)) chosen.set(test, { id, key: `${project}${file}:${index}` });
      else others.push(id);
      if (request.list || !chosen.has(test)) test.mode = "skip";
    }
    emitIds("others", others);
    if (request.list) {
      const ids = [...chosen.values()].map(({ id }) => id);
      emitIds("listed", ids);
    } else {
      emit("more", { count: chosen.size, key: project + file });
    }
  }

  function finish(test, outcome) {
    emit("finish", { ...chosen.get(test), outcomes: [outcome] });
  }

  function finishFailed(test) {
    const retries = Number(environment.global[Symbol.for("RETRY_TIMES")] ?? 0);
    if (test.invocations <= retries) return; // it will run again
    emitFailure(chosen.get(test).id, errorOf(test.errors[0]), { fallback: { file } });
    finish(test, "failed");
    if (request.fail_fast) {
      for (const other of chosen.keys()) other.mode = "skip";
      chosen.clear();
    }
  }

  return ({ name, test }, state) => {
    if (name === "run_start") {
      choose(testsIn(state.rootDescribeBlock));
      return;
    }
    if (request.list || !chosen.has(test)) return;
    if (name === "test_start") {
      emit("start", { id: chosen.get(test).id });
    } else if (name === "test_skip" || name === "test_todo") {
      finish(test, "skipped");
    } else if (name === "test_done") {
      if (test.errors.length) finishFailed(test);
      else finish(test, "passed");
    }
  };
}

module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
  const ourHandler = eventHandler(file, config.id, environment);
  const projectHandler = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = async (event, state) => {
    await projectHandler?.(event, state);
    ourHandler(event, state);
  };
  const runFile = circus.default ?? circus;
  return runFile(globalConfig, config, environment, runtime, file, ...rest);
};
