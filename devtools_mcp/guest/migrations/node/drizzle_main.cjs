// Runs `drizzle-kit generate` on a copy of the migrations' folder, and reports what it wrote there.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { Refusal, absolute, request, serve } = require("./exchange.cjs");
const login = require("./login.cjs");
const { runProgram } = require("./packages.cjs");

const SHOWN_OUTPUT = 1200; // characters

function draft({ name, message, empty }) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "draft-"));
  const out = path.join(scratch, "out");
  const folder = absolute(request.folder);
  if (fs.existsSync(folder)) fs.cpSync(folder, out, { recursive: true, dereference: true });
  const before = contentsOf(out);

  const config = path.join(scratch, "drizzle.config.ts");
  fs.writeFileSync(config, configFor(folder, out));
  const questionFile = path.join(scratch, "question.json");
  const args = ["generate", `--config=${config}`, `--name=${name}`, ...(empty ? ["--custom"] : [])];
  const { status, output } = runProgram("drizzle-kit", args, {
    nodeOptions: ["--require", path.join(__dirname, "drizzle_questions.cjs")],
    env: { DEVTOOLS_ANSWERS: message, DEVTOOLS_QUESTION: questionFile },
  });
  if (fs.existsSync(questionFile)) throw unanswered(JSON.parse(fs.readFileSync(questionFile, "utf8")));

  const changed = [...contentsOf(out)].filter(([file, content]) => before.get(file) !== content);
  const hasMigration = changed.some(([file]) => file.endsWith(".sql"));
  // It ends with 0 after most errors too, so only its own words can say that nothing has changed.
  if (status !== 0 || !(hasMigration || output.includes("No schema changes"))) {
    const said = output.replace(/^\s+at .*\n?/gm, "").slice(-SHOWN_OUTPUT);
    throw new Error(`drizzle-kit generated nothing: ${said}`);
  }
  return { drafts: changed.map(([file, content]) => ({ path: file, content })) };
}

// The project's config with another `out`, which drizzle-kit wants as a relative path.
function configFor(folder, out) {
  const text = JSON.stringify;
  return `
    import { resolve } from "node:path";
    import imported from ${text(absolute(request.config))};
    const config = imported.default ?? imported;
    if (resolve(config.out ?? "drizzle") !== ${text(folder)}) {
      throw new Error(${text(`The \`out\` of ${request.config} is not ${request.folder}.`)});
    }
    export default { ...config, out: ${text(path.relative(process.cwd(), out))} };
  `;
}

function contentsOf(folder) {
  const contents = new Map();
  if (!fs.existsSync(folder)) return contents;
  for (const name of fs.readdirSync(folder, { recursive: true })) {
    const file = path.join(folder, name);
    if (!fs.statSync(file).isFile()) continue;
    contents.set(name.split(path.sep).join("/"), fs.readFileSync(file, "utf8"));
  }
  return contents;
}

function unanswered({ question, answers }) {
  return new Refusal(
    "needs_answer",
    `drizzle-kit asks: ${question}`,
    `Draft again with one of these added to the message: ${answers.map((each) => `"${each}"`).join(", ")}. ` +
      "What is not renamed is dropped, with its values.",
  );
}

login.install();
serve(() => ({ draft }));
