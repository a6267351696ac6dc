// In jest's main process: reports the files that did not load, and the end of the run.
"use strict";

const { cut, emitFileFailure, framesOf, mark, relative } = require("./common.cjs");

// Babel writes `SyntaxError: /a/b.js: Unexpected token (3:7)`, and tsc `a/b.ts:3:7 - error`.
const COMPILER_ERROR = /(?:^|: )((?:\/|[A-Za-z]:\\)[^\n]*?): [^\n]*\((\d+):\d+\)|^\s*(\S+?):(\d+):\d+ - error/m;

// A compiler names the place in its message. Its stack shows only the compiler.
function framesFor(error, text) {
  const found = COMPILER_ERROR.exec(text);
  if (!found) return framesOf(cut(error.stack ?? ""));
  const [, babelFile, babelLine, tscFile, tscLine] = found;
  return [{ file: babelFile ?? tscFile, line: Number(babelLine ?? tscLine) }];
}

// jest puts pages of advice before a syntax error, and the stack after it.
function messageIn(text) {
  const afterAdvice = text.split(/^\s*Details:\s*$/m)[1] ?? text;
  return afterAdvice.split(/\n\s+at /)[0].trim();
}

module.exports = class {
  onTestResult(test, result) {
    const error = result.testExecError;
    if (!error) return;
    const text = cut(error.message || error.stack || result.failureMessage);
    const message = messageIn(text);
    const name = /^\w*Error\b/.exec(message)?.[0] ?? error.name;
    const hints = { frames: framesFor(error, text), fallback: { file: test.path } };
    emitFileFailure(relative(test.path), { name, message }, hints);
  }

  onRunComplete() {
    mark("finished");
  }
};
