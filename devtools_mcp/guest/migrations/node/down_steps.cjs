// Whether a migration can be taken back.
"use strict";

const COMMENTS = /\/\*[\s\S]*?\*\/|\/\/.*/g;
// What TypeScript puts around an async function for an older target.
const AWAITER = /^(return )?[\w.]*__awaiter\([^{]*\{(.*)\}\);?$/s;

// Empty if there is a way. A template's empty down() would leave the change in, and call it undone.
function whyNoWayDown(migration) {
  if (typeof migration.down !== "function") return "it has no down()";
  const down = bodyOf(migration.down);
  if (/^throw\b/.test(down)) return "its down() only throws an error";
  if (doesNothing(down) && !doesNothing(bodyOf(migration.up))) {
    return "its down() is empty (if there is nothing to take back, let it run `SELECT 1`)";
  }
  return "";
}

function bodyOf(step) {
  const source = String(step).replace(COMMENTS, "").trim();
  const [, rest = source] = /^(?:[^()]*?=>|[^(]*\([^)]*\)\s*(?:=>)?)\s*(.*)$/s.exec(source) ?? [];
  const body = rest.replace(/^\{(.*)\}$/s, "$1").trim();
  return (AWAITER.exec(body)?.[2] ?? body).trim();
}

function doesNothing(body) {
  return /^(return\b|await\b)?\s*(Promise\.resolve\(\)|null|undefined|void 0)?;?$/.test(body);
}

module.exports = { whyNoWayDown };
