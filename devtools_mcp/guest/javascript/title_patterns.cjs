// For runners that can pick tests only by a regular expression over their titles, joined by spaces.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { SHOWN_ID, request } = require("./common.cjs");

const MASK = /\\\[REDACTED[^\]]*\\\]/g; // once it has been escaped
const MAX_PATTERN = 60000;

function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

function inAnyCase(text) {
  return literal(text).replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
}

// A group's id picks what starts with it, and a test's must not. Only the source tells them apart beforehand.
function isGroup(file, title) {
  const source = fs.readFileSync(path.join(request.root, file), "utf8");
  return new RegExp(`describe[\\w.]*\\(\\s*["'\`]${literal(title)}["'\`]`).test(source);
}

// `start` gives the pattern for what stands before a file's titles. `tags` may follow each title.
function patternOfId(id, start, tags) {
  const file = id.slice(0, id.indexOf("::"));
  const titles = id.slice(file.length + 2).split(" > ");
  // A title may hold ` > ` itself, and an id has a space for a line break.
  const joined = titles.map((title) => literal(title).replaceAll(" ", "\\s")).join(`${tags} (?:> )?`);
  let end = `${tags}$`;
  if (id.length === SHOWN_ID) end = "";
  else if (isGroup(file, titles.at(-1))) end = "(?: |$)";
  return start(file) + joined.replace(MASK, ".*") + end;
}

// Empty if every test of the selected files is wanted. It may pick more than was asked for, never less.
function titlePattern({ start, tags = "", own = "" }) {
  const parts = [];
  if (request.ids.length && request.ids.every((id) => id.includes("::"))) {
    const anyId = request.ids.map((id) => patternOfId(id, start, tags)).join("|");
    if (anyId.length < MAX_PATTERN) parts.push(anyId);
  }
  if (request.name) parts.push(request.name.split(" > ").map(inAnyCase).join(" (?:> )?"));
  if (parts.length && own) parts.push(own);
  return parts.length ? `^${parts.map((part) => `(?=[^]*?(?:${part}))`).join("")}` : "";
}

// Takes an option's value out of `args`. The last one counts.
function takeValue(args, names) {
  let value = "";
  for (let index = 0; index < args.length; index++) {
    const [name, ...rest] = args[index].split("=");
    if (!names.test(name)) continue;
    value = rest.length ? rest.join("=") : args[index + 1];
    args.splice(index--, rest.length ? 1 : 2);
  }
  return value;
}

module.exports = { literal, takeValue, titlePattern };
