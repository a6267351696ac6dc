// Reads what `bun test` prints. It has no plugin for reporters, and writes JUnit XML only at its end.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { MAX_TEXT, cut, emit, emitFailure, emitFileFailure, framesOf, relative, testId } = require("./common.cjs");

const FILE = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):(?: \(run #\d+\))?$/;
const RESULT = /^(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$/;
const RECAP = /^\d+ tests? (?:skipped|todo|failed):$/; // after it, results are printed a second time
const TALLY = /^ *(\d+) (pass|skip|todo|fail|errors?)$/;
const RAN = /^Ran \d+ tests? across|^error: regex .* matched 0 tests\./;
const SOURCE_LINE = /^ *\d+ \| |^ *\^$/;
const HEADLINE = /^(?:error|\w*Error|\w*Exception)\b:?/;
const HOOK = /(?:^| > )\(unnamed\)$/;
const RULE = /^-{20,}$/;
const OUTCOMES = {
  "(pass)": "passed",
  "(fail)": "failed",
  "(skip)": "skipped",
  "(todo)": "skipped",
  // With colours, as when the script sets FORCE_COLOR.
  "✓": "passed",
  "✗": "failed",
  "»": "skipped",
  "✎": "skipped",
};

// bun prints some source, the error, and its stack. The test's own prints come before.
function errorIn(lines) {
  const afterSource = lines.findLastIndex((line) => /^ *\^$/.test(line)) + 1;
  const headline = lines.findIndex((line, index) => index >= afterSource && HEADLINE.test(line));
  const own = lines.slice(headline < 0 ? afterSource : headline);
  const message = own.filter((line) => !/^\s+at /.test(line) && !SOURCE_LINE.test(line)).join("\n").trim();
  const named = message.replace(/^error\b/, "Error") || "It failed with no error.";
  return { name: HEADLINE.exec(named)?.[0].replace(":", "") ?? "Error", message: named, stack: own.join("\n") };
}

class BunOutput {
  file = "";
  files = new Set();
  ended = []; // the ids of that file's tests, so far
  counts = { passed: 0, failed: 0, skipped: 0 };
  hasEnded = false;
  hasErrors = false;
  newSnapshots = 0;
  #lines = []; // since the last result
  #length = 0;
  #failed = null; // a reason may follow on the next line
  #rulesLeft = 0; // around an error between tests
  #isRecap = false;
  #tally = {};

  constructor(countsTests) {
    this.countsTests = countsTests;
  }

  read(line) {
    const reason = /^ +\^ (.*)/.exec(line);
    if (this.#failed && reason) this.#failed.lines = [...this.#failed.lines, `error: ${reason[1]}`];
    this.flush();
    const [file, result, tally, ran] = [FILE, RESULT, TALLY, RAN].map((pattern) => pattern.exec(line));
    if (line === "# Unhandled error between tests") {
      this.#take();
      this.#rulesLeft = 2;
    } else if (this.#rulesLeft && RULE.test(line)) {
      if (--this.#rulesLeft === 0) this.#failOutsideTests(relative(this.file), this.#take());
    } else if (file && fs.existsSync(file[1])) {
      this.#take();
      this.file = path.resolve(file[1]);
      this.files.add(relative(this.file));
      this.ended = [];
      this.#isRecap = false;
    } else if (result) {
      if (!this.#isRecap) this.#onResult(OUTCOMES[result[1]], result[2]);
    } else if (RECAP.test(line)) {
      this.#isRecap = true;
    } else if (tally) {
      this.#tally[tally[2]] = Number(tally[1]);
    } else if (ran) {
      this.hasEnded = true;
    } else {
      this.newSnapshots = Number(/^snapshots: .*?(\d+) added/.exec(line)?.[1] ?? this.newSnapshots);
      this.#length += line.length;
      this.#lines.push(line);
      while (this.#length > MAX_TEXT && this.#lines.length > 1) this.#length -= this.#lines.shift().length;
    }
  }

  flush() {
    if (!this.#failed) return;
    const { id, lines } = this.#failed;
    this.#failed = null;
    const error = errorIn(lines);
    const frames = framesOf(cut(lines.join("\n")));
    emitFailure(id, error, { frames: framesOf(cut(error.stack)).concat(frames), fallback: { file: this.file } });
    this.#finish(id, "failed");
  }

  // With `onlyFailures` or dots in bunfig.toml, only bun's last lines tell of the other tests.
  countTheUnnamed() {
    if (!this.hasEnded || !this.countsTests) return;
    const { pass = 0, skip = 0, todo = 0 } = this.#tally;
    while (this.counts.passed < pass) this.#finish("", "passed");
    while (this.counts.skipped < skip + todo) this.#finish("", "skipped");
  }

  get hasFailures() {
    return this.hasErrors || this.counts.failed > 0 || this.#tally.fail > 0;
  }

  #onResult(outcome, title) {
    const lines = this.#take();
    if (HOOK.test(title)) {
      const group = title.replace(HOOK, "");
      if (outcome === "failed") this.#failOutsideTests(group ? testId(this.file, [group]) : relative(this.file), lines);
      return;
    }
    const id = testId(this.file, [title]);
    this.ended.push(id);
    if (outcome === "failed") this.#failed = { id, lines };
    else this.#finish(id, outcome);
  }

  #failOutsideTests(id, lines) {
    this.hasErrors = true;
    emitFileFailure(id, errorIn(lines), { fallback: { file: this.file } });
  }

  #finish(id, outcome) {
    if (!this.countsTests) return;
    this.counts[outcome]++;
    emit("finish", { id, outcomes: [outcome] });
  }

  #take() {
    this.#length = 0;
    return this.#lines.splice(0);
  }
}

module.exports = { BunOutput };
