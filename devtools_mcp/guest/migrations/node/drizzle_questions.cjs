// Loaded into drizzle-kit, which asks "created or renamed?" only at a terminal. This plays that terminal.
// It picks the choice that the draft's message spells out, and otherwise writes the question down and ends.
"use strict";

const { writeFileSync } = require("node:fs");
const { stripVTControlCharacters } = require("node:util");

const QUESTION = /^Is .* created or renamed from .*\?$/m;
// `+ title  create column` or `~ label › title  rename column`. The groups are the two names.
const CHOICE = /^[❯ ] [+~] (.+?)(?: › (.+?))? +(?:create|rename)[\w/ ]*$/gm;

const message = ` ${process.env.DEVTOOLS_ANSWERS.replace(/[\s,;:"`]+|\.(?!\w)/g, " ").toLowerCase()} `;
let isAnswering = false;

function onOutput(text) {
  const question = QUESTION.exec(text)?.[0];
  if (!question || isAnswering) return;
  const choices = [...text.matchAll(CHOICE)].map(([, name, renamed]) => ({ name, renamed }));
  const picked = choices.filter(isInMessage);
  if (picked.length !== 1) {
    writeFileSync(process.env.DEVTOOLS_QUESTION, JSON.stringify({ question, answers: choices.map(inWords) }));
    process.exit(1);
  }
  isAnswering = true; // each key draws the question again
  setImmediate(() => {
    for (let row = 0; row < choices.indexOf(picked[0]); row += 1) press("down");
    press("return");
    isAnswering = false;
  });
}

function inWords({ name, renamed }) {
  return renamed ? `rename ${name} to ${renamed}` : `create ${name}`;
}

// A name can be given without the schema or table before it.
function isInMessage({ name, renamed }) {
  const bare = (dotted) => dotted?.split(".").at(-1);
  const forms = [inWords({ name, renamed }), inWords({ name: bare(name), renamed: bare(renamed) })];
  return forms.some((form) => message.includes(` ${form.toLowerCase()} `));
}

function press(name) {
  process.stdin.emit("keypress", undefined, { name });
}

if (require("node:worker_threads").isMainThread) {
  Object.assign(process.stdin, { isTTY: true, setRawMode: () => process.stdin });
  Object.assign(process.stdout, { isTTY: true, columns: 1000 });
  const { write } = process.stdout;
  process.stdout.write = function (chunk, ...rest) {
    onOutput(stripVTControlCharacters(String(chunk)));
    return write.call(this, chunk, ...rest);
  };
}
