// Runs the project's test script through its package manager, so that the verdict is the project's own.
// script_hook.cjs makes each runner that the script starts report to us.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { constants } = require("node:os");
const path = require("node:path");
const { exchange, isWithin, mark, readMarks, request, wantedPaths } = require("./common.cjs");
const { hookedEnvironment } = require("./script_shims.cjs");

const env = hookedEnvironment();

function run(folder, argv, more = {}) {
  const step = String(readMarks("command").length);
  const result = spawnSync(argv[0], argv.slice(1), {
    cwd: path.join(request.root, folder),
    env: { ...env, ...more, DEVTOOLS_STEP: step },
    stdio: "inherit",
    shell: process.platform === "win32" && !path.isAbsolute(argv[0]), // there, npm is a batch file
  });
  if (result.error) console.error(`${argv[0]} cannot be started: ${result.error.message}`);
  const code = result.status ?? (result.signal ? 128 + constants.signals[result.signal] : 127);
  mark("command", { step, folder, command: argv.join(" "), code });
  return code;
}

// What was asked for by name, and no runner has taken. With no selection: everything, if no runner started.
function leftOver() {
  if (wantedPaths.length === 0) return readMarks("started").length ? [] : [request.top];
  const taken = readMarks("took").flatMap((each) => each.files);
  const left = [...new Set(wantedPaths)];
  return left.filter((wanted) => !taken.some((file) => isWithin(file, wanted)));
}

function packageOf(wanted) {
  const around = request.packages.filter(({ folder }) => isWithin(wanted, folder));
  return around.sort((one, other) => other.folder.length - one.folder.length)[0];
}

// Runs what is left of one package: by its own scripts, or else by its runner alone.
function runLeftOver(each, left) {
  const isWhole = left.some((wanted) => isWithin(each.folder, wanted));
  const paths = left.filter((wanted) => packageOf(wanted) === each);
  if (!isWhole && paths.length === 0) return 0;
  const earlier = readMarks("started").filter(({ folder }) => folder === each.folder);
  const filtersLeftItOut = !isWhole && earlier.some(({ filtered }) => filtered);
  if (earlier.length && !filtersLeftItOut) return 0; // its runner has looked, and there is nothing

  const ids = isWhole ? [] : request.ids.filter((id) => paths.includes(id.split("::")[0]));
  const before = readMarks("started").length;
  for (const { argv, direct } of each.commands) {
    const hasBeenTried = each.folder === request.top && String(argv) === String(request.script);
    if (hasBeenTried && !filtersLeftItOut) continue;
    const next = { ...request, ids, direct, unfiltered: !isWhole };
    fs.writeFileSync(path.join(exchange, "request.json"), JSON.stringify(next));
    if (direct && request.script) mark("direct", { folder: each.folder });
    const code = run(each.folder, argv);
    if (code || readMarks("started").length > before) return code;
  }
  return 0;
}

function main() {
  let code = 0;
  if (request.script) {
    // A wrapper that we do not know may watch for changes, unless it thinks that it is in CI.
    code = run(request.top, request.script, request.opaque && !env.CI ? { CI: "devtools" } : {});
    // If such a wrapper fails, its runner alone may still tell which tests did.
    if (code && !(request.opaque && readMarks("started").length === 0)) return code;
  }
  const left = leftOver();
  for (const each of request.packages) {
    code = runLeftOver(each, left) || code;
    if (code && request.fail_fast && readMarks("started").length) break;
  }
  return code;
}

process.exitCode = main();
