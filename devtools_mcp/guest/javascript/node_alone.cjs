// Follows a file that uses node:test and is started without `--test`, as in `node test.js`.
"use strict";

const { onFirstTest, reportTestsOf } = require("./node_hook.cjs");
const { unhook } = require("./script_shims.cjs");

function follow(file, testPrototype) {
  const { mark, relative, request, takeFiles } = require("./common.cjs");
  if (!relative(file) || !request.runners.includes("node")) return;
  if (takeFiles([file]).length === 0) process.exit(0);
  unhook(process.env);
  mark("started", { runner: "node", step: process.env.DEVTOOLS_STEP, folder: relative("."), filtered: true });
  process.once("exit", (code) => {
    mark("finished");
    mark("exited", { code: Number(process.exitCode ?? code) });
  });
  reportTestsOf(file)(testPrototype);
}

// Most programs of a script are no tests, and that shows only when one declares its first.
exports.followIfTests = () => {
  onFirstTest((testPrototype) => {
    const { createSubtest } = testPrototype;
    testPrototype.createSubtest = function (kind, ...args) {
      testPrototype.createSubtest = createSubtest;
      // node:test's run() makes a FileTest for each process that it starts, and those are followed instead.
      if (kind.name !== "FileTest") follow(require.resolve(process.argv[1]), testPrototype);
      return this.createSubtest(kind, ...args);
    };
  });
};

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:node_alone
