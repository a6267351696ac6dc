// Turns the script's `playwright test` into one run that reports to us.
"use strict";

const path = require("node:path");
const { has, withOptions, without } = require("./arguments.cjs");
const { request, wantedPaths } = require("./common.cjs");
const { literal, takeValue, titlePattern } = require("./title_patterns.cjs");

const TAKES_NO_VALUE = /^(?:-x|--(?:fail-on-flaky-tests|forbid-only|fully-parallel|ignore-snapshots|no-deps|quiet))$/;

// The indexes of the words that filter files. A word after an option may be its value.
function filtersIn(args) {
  const found = [];
  let option = "";
  for (const [index, word] of args.entries()) {
    if (word.startsWith("-")) option = word.includes("=") || TAKES_NO_VALUE.test(word) ? "" : word;
    else if (!option) found.push(index);
    else if (option !== "--project") option = "";
  }
  return found;
}

function below(folder) {
  return `${literal(path.join(request.root, folder).replaceAll("\\", "/"))}(?:\\/|$)`;
}

// Playwright runs the files that match any filter, so ours and the script's become one.
function withFileFilter(args) {
  if (wantedPaths.length === 0 && request.nested.length === 0) return args;
  const indexes = filtersIn(args);
  const own = request.unfiltered ? [] : indexes.map((index) => args[index].replace(/(?::\d+)+$/, ""));
  let filter = own.length ? `^(?=.*(?:${own.join("|")}))` : "^";
  for (const folder of request.nested) filter += `(?!${below(folder)})`;
  filter += `(?:${[...new Set(wantedPaths)].map(below).join("|")})`;
  return [filter, ...args.filter((_, index) => !indexes.includes(index))];
}

function withTitleFilter(args) {
  const others = [...args];
  const own = takeValue(others, /^(?:-g|--grep)$/);
  const start = (file) => `${literal(path.basename(file))}(?: @\\S+)* `;
  const pattern = titlePattern({ start, tags: "(?: @\\S+)*", own: own.replace(/^\/(.*)\/[gi]*$/, "$1") });
  return pattern ? withOptions(others, [`--grep=/${pattern}/${own ? "i" : ""}`]) : args;
}

exports.runsTests = (args) => args[0] === "test" && !has(args, /^(?:-h|--help|--list)$/);

exports.mayFilter = (args) => filtersIn(args.slice(1)).length > 0;

exports.prepare = ([, ...given], { mayBeEmpty }) => {
  let args = without(given, /^--(?:ui|headed|debug)$/, /^(?:inspector|cli)$/);
  args = without(args, /^(?:-x|--max-failures|--ui-port)$/, /^\d+$/);
  args = withTitleFilter(withFileFilter(without(args, /^--ui-host$/, /./)));
  const options = [`--max-failures=${Number(request.fail_fast)}`];
  if (mayBeEmpty) options.push("--pass-with-no-tests");
  if (request.list) options.push("--list");
  process.env.PW_TEST_REPORTER = path.join(__dirname, "playwright_reporter.cjs"); // beside the project's own
  process.env.PLAYWRIGHT_HTML_OPEN = process.env.PW_TEST_HTML_REPORT_OPEN = "never";
  process.env.PLAYWRIGHT_LAST_RUN_OUTPUT_FILE ??= path.join(request.cache, "playwright-last-run.json");
  process.argv.splice(2, Infinity, "test", ...withOptions(args, options));
};
