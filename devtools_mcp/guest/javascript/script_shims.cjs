// Gets script_hook.cjs into every Node.js process that a script starts.
// NODE_OPTIONS does most of that. But scripts set that variable too, so `node` on PATH is ours, and puts it back.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const exchange = process.env.DEVTOOLS_EXCHANGE;
const OPTION = `--require ${JSON.stringify(path.join(__dirname, "script_hook.cjs"))}`;
const SHELL = path.join(exchange, "script-shell");
const SHELL_VARIABLES = ["npm_config_script_shell", "pnpm_config_script_shell"];
const HAS_SHIMS = process.platform !== "win32";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function withHook(options = "") {
  return options.includes(OPTION) ? options : `${OPTION} ${options}`.trim();
}

// The environment in which to start a script.
function hookedEnvironment() {
  const env = { ...process.env, NODE_OPTIONS: withHook(process.env.NODE_OPTIONS) };
  delete env.DEVTOOLS_RUN;
  if (!HAS_SHIMS) return env;
  fs.writeFileSync(path.join(exchange, "node"), nodeShim(), { mode: 0o755 });
  fs.writeFileSync(SHELL, scriptShell(env.npm_config_script_shell || "sh"), { mode: 0o755 });
  writeBunShim(env);
  for (const name of SHELL_VARIABLES) env[name] = SHELL;
  return { ...env, PATH: `${exchange}:${env.PATH}` };
}

// In a runner: what its tests start is none of our business.
function unhook(env) {
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? "").replaceAll(OPTION, "").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  if (env.CI === "devtools") delete env.CI;
  for (const name of SHELL_VARIABLES) {
    if (env[name] === SHELL) delete env[name];
  }
  const folders = (env.PATH ?? "").split(path.delimiter);
  env.PATH = folders.filter((folder) => folder !== exchange).join(path.delimiter);
}

function nodeShim() {
  return `#!/bin/sh
export DEVTOOLS_EXCHANGE=${quoted(exchange)}
case "$NODE_OPTIONS" in
  *script_hook.cjs*) ;;
  *) export NODE_OPTIONS=${quoted(OPTION)}" $NODE_OPTIONS" ;;
esac
IFS=:
for folder in $PATH; do
  [ "$folder" != "$DEVTOOLS_EXCHANGE" ] && [ -x "$folder/node" ] && exec "$folder/node" "$@"
done
exec ${quoted(process.execPath)} "$@"
`;
}

// bun loads no hook of ours, so `bun` on PATH is ours too, and hands `bun test` to bun_main.cjs.
function writeBunShim(env) {
  const places = env.PATH.split(path.delimiter).map((folder) => path.join(folder, "bun"));
  const bun = places.find((place) => fs.existsSync(place));
  if (!bun || !require("./common.cjs").request.runners.includes("bun")) return;
  const main = [process.execPath, ...process.execArgv, path.join(__dirname, "bun_main.cjs"), bun];
  const shim = `#!/bin/sh
export DEVTOOLS_EXCHANGE=${quoted(exchange)}
for word; do
  case "$word" in -*) ;; test) exec ${main.map(quoted).join(" ")} "$@" ;; *) break ;; esac
done
exec ${quoted(bun)} "$@"
`;
  fs.writeFileSync(path.join(exchange, "bun"), shim, { mode: 0o755 });
}

// npm, pnpm and yarn 1 run each script with this. It notes those that fail, and skips those not needed.
function scriptShell(shell) {
  const { exactly, below } = require("./script_packages.cjs").neededFolders();
  const folders = [...exactly.map((each) => quoted(`${each}/`)), ...below.map((each) => `${quoted(`${each}/`)}*`)];
  return `#!/bin/sh
case "$npm_lifecycle_event" in
  test | test:* | pretest | posttest) case "$PWD/" in ${folders.join(" | ")}) ;; *) exit 0 ;; esac ;;
esac
export DEVTOOLS_STEP="$DEVTOOLS_STEP/$$" PATH=${quoted(exchange)}":$PATH"
${quoted(shell)} "$@"
code=$?
[ $code = 0 ] || printf '%s\\0' "$DEVTOOLS_STEP" "$PWD" "$npm_lifecycle_event" "$2" $code >>${quoted(`${exchange}/steps`)}
exit $code
`;
}

module.exports = { hookedEnvironment, unhook, withHook };

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:script_shims
