// In Playwright's main process: reports each test as it starts and ends, with its screenshots.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const common = require("./common.cjs");

const { cut, emit, emitFailure, emitFileFailure, emitIds, exchange, framesOf, mark, relative, request, testId } = common;

const MAX_IMAGES = 20;
const IMAGES_PER_TEST = 3;
const MAX_IMAGE_BYTES = 3 << 20;

// A test's path is the root, its project, its file, its groups and itself.
function fileOf(test) {
  let suite = test.parent;
  while (suite.parent.parent?.parent) suite = suite.parent;
  return suite.location.file;
}

const idOf = (test) => testId(fileOf(test), test.titlePath().slice(3).filter(Boolean));

// Playwright takes none by default, and has no option for it. Its workers are told of this object.
function takeScreenshotsOfFailures(config) {
  if (config.projects.some((project) => project.use.screenshot !== undefined)) return;
  for (const symbol of Object.getOwnPropertySymbols(config)) {
    const overrides = config[symbol]?.configCLIOverrides;
    if (overrides) overrides.use = { ...overrides.use, screenshot: "only-on-failure" };
  }
}

// Returns what emitFailure takes: the error, and its hints.
function described(errors, fallback, where = "") {
  // After a timeout, the second error says what the test was waiting for.
  const placed = errors.find((error) => error.location) ?? errors[0];
  const texts = [...new Set([errors[0], placed])].map((error) => cut(error.message ?? error.value ?? ""));
  const message = [...texts, where].join("\n").trim();
  const name = /^\w*Error\b/.exec(message)?.[0] ?? "Error";
  const frames = framesOf(cut(placed.stack ?? ""));
  if (name === "SyntaxError" && placed.location) frames.unshift(placed.location);
  return [{ name, message }, { frames, fallback: placed.location ?? fallback }];
}

module.exports = class {
  #tests = [];
  #reported = new Set();
  #hasSeveralProjects = false;
  #images = 0;

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    takeScreenshotsOfFailures(config);
    this.#tests = suite.allTests();
    this.#hasSeveralProjects = suite.suites.length > 1;
    mark("took", { files: [...new Set(this.#tests.map(fileOf))].map(relative) });
    if (request.list) emitIds("listed", [...new Set(this.#tests.map(idOf))]);
    else emit("more", { count: this.#tests.length });
  }

  onTestBegin(test) {
    emit("start", { id: idOf(test) });
  }

  onTestEnd(test, result) {
    const isAsExpected = result.status === test.expectedStatus;
    const isLastTry = result.retry >= test.retries && !["skipped", "interrupted"].includes(result.status);
    if (isAsExpected || isLastTry) this.#report(test);
    else emit("leave", { id: idOf(test) }); // it will run again, or another test's failure has stopped it
  }

  onError(error) {
    if (/^(?:Error: )?No tests found|Testing stopped early/.test(cut(error.message ?? ""))) return;
    emitFileFailure("", ...described([error]));
  }

  onEnd() {
    for (const test of this.#tests) {
      if (test.results.length && test.outcome() === "unexpected") this.#report(test);
    }
    const flaky = this.#tests.filter((test) => test.outcome() === "flaky");
    if (flaky.length) emit("note", { text: `${flaky.length} passed only on a retry, such as ${idOf(flaky[0])}.` });
    mark("finished");
  }

  #report(test) {
    if (this.#reported.has(test)) return;
    this.#reported.add(test);
    const id = idOf(test);
    const outcome = { skipped: "skipped", unexpected: "failed" }[test.outcome()] ?? "passed";
    if (outcome === "failed") {
      const result = test.results.findLast((each) => each.errors.length) ?? test.results.at(-1);
      const errors = result.errors.length ? result.errors : [{ message: "It passed, but is marked to fail." }];
      const where = this.#hasSeveralProjects ? `in the project ${test.parent.project().name}` : "";
      emitFailure(id, ...described(errors, test.location, where));
      this.#sendImages(id, result.attachments);
    }
    emit("finish", { id, outcomes: [outcome] });
  }

  #sendImages(id, attachments) {
    const images = attachments.filter(({ contentType }) => /^image\/(?:png|jpeg)$/.test(contentType));
    // Of a comparison that failed, the page as it is and the difference say most.
    const telling = images.filter(({ name }) => !/-(?:expected|previous)\.\w+$/.test(name));
    for (const { body, path: file } of telling.slice(0, IMAGES_PER_TEST)) {
      if (this.#images >= MAX_IMAGES || !(body || fs.existsSync(file))) continue;
      const data = body ?? fs.readFileSync(file);
      if (data.length > MAX_IMAGE_BYTES) continue;
      const name = `image-${process.pid}-${this.#images++}`;
      fs.writeFileSync(path.join(exchange, name), data);
      emit("image", { id, name });
    }
  }
};
