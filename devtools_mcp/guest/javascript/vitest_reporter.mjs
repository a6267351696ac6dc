// In vitest's main process: picks the files, and reports results as they arrive.
import { fileURLToPath } from "node:url";
import common from "./common.cjs";

const { cut, emit, emitFailure, emitFileFailure, emitIds, mark } = common;
const { relative, request, takeFiles, testId, wants } = common;
const SETUP = fileURLToPath(new URL("./vitest_setup.mjs", import.meta.url));
const OUTCOMES = { pass: "passed", fail: "failed" };
const SKIPPED = ["skip", "todo"];

// A task is a file, a suite or a test. Only a file has `filepath`.
// vitest 1 puts a nameless suite, which has no `id`, around the others.
const namesOf = (task) => (task?.id && !task.filepath ? [...namesOf(task.suite), task.name] : []);
const tasksIn = (task) => [task, ...(task.tasks ?? []).flatMap(tasksIn)];
const isTest = (task) => task.type !== "suite";

function idOf(task) {
  if (task.filepath) return relative(task.filepath);
  return testId(task.file.filepath, namesOf(task));
}

// Empty for a test that never ran, as after fail_fast.
function outcomeOf(test) {
  const state = test.result?.state;
  if (OUTCOMES[state]) return OUTCOMES[state];
  return SKIPPED.includes(test.mode) || SKIPPED.includes(state) ? "skipped" : "";
}

function hintsFor(error, file) {
  const hints = { frames: error.stacks, diff: error.diff, fallback: { file } };
  // The error of a Vite plugin, such as a syntax error, has its own place, in one of several forms.
  const { plugin, id, loc } = error.__vitest_rollup_error__ ?? error;
  if (plugin) {
    const placeInMessage = /\.\w+:(\d+):\d+/.exec(cut(error.message ?? ""));
    const line = loc?.line ?? Number(placeInMessage?.[1]);
    hints.frames = [{ file: loc?.file ?? id ?? file, line }];
  }
  return hints;
}

function reportUnhandled(error) {
  const file = error.VITEST_TEST_PATH;
  const message = `${error.message}\n(${error.type ?? "unhandled error"}, outside any test)`;
  // `name` and `stack` may be inherited or not enumerable, and spreading would lose them.
  const described = { ...error, name: error.name, stack: error.stack, message };
  emitFileFailure(file ? relative(file) : "", described, hintsFor(error, file));
}

export default class {
  #vitest;
  #reported = new Set();
  #hasEnded = false;

  onInit(vitest) {
    this.#vitest = vitest;
    for (const project of vitest.projects) {
      // vitest's own filters match any part of a path.
      const filterFiles = project.filterFiles.bind(project);
      project.filterFiles = (files, filters, ...rest) =>
        takeFiles(filterFiles(files, request.unfiltered ? [] : filters, ...rest));
      if (request.list || project.config.browser?.enabled) continue;
      project.config.setupFiles.unshift(SETUP);
      // To jsdom and its like, Vite serves only the files that it is allowed to.
      const vite = project.vite ?? project.server;
      vite.config.server.fs.allow.push(SETUP.replaceAll("\\", "/"));
    }
  }

  onTaskUpdate(updates) {
    for (const [key] of updates) {
      const task = this.#vitest.state.idMap.get(key);
      if (!task || !isTest(task) || !OUTCOMES[task.result?.state]) continue;
      // Type tests have no worker in which the setup file could skip the unwanted ones.
      if (wants(idOf(task))) this.#reportTest(task);
    }
  }

  onTestRunEnd() {
    this.onFinished();
  }

  // Its name before vitest 3. Some versions call both.
  onFinished() {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    for (const file of this.#vitest.state.getFiles()) this.#reportFile(file);
    for (const error of this.#vitest.state.getUnhandledErrors()) reportUnhandled(error);
    mark("finished");
  }

  #reportFile(file) {
    const tasks = tasksIn(file);
    const tests = tasks.filter(isTest);
    const chosen = tests.filter((test) => wants(idOf(test)));
    const others = tests.filter((test) => !wants(idOf(test)));
    emitIds("others", others.map(idOf));
    if (request.list) {
      emitIds("listed", chosen.map(idOf));
    } else {
      emit("more", { count: chosen.length, key: file.id });
      for (const test of chosen) this.#reportTest(test);
    }

    const suites = tasks.filter((task) => !isTest(task));
    for (const suite of suites) {
      const error = suite.result?.errors?.[0];
      if (error) emitFileFailure(idOf(suite), error, hintsFor(error, file.filepath));
    }
  }

  #reportTest(test) {
    if (this.#reported.has(test.id)) return;
    this.#reported.add(test.id);
    const id = idOf(test);
    const outcome = outcomeOf(test);
    if (outcome === "failed") {
      const error = test.result.errors?.[0] ?? { message: "It failed with no error." };
      emitFailure(id, error, hintsFor(error, test.file.filepath));
    }
    if (outcome) emit("finish", { id, key: test.id, outcomes: [outcome] });
  }
}
