// Edits the arguments that a script gives its runner.
"use strict";

// Without the options whose name matches `names`, each with the word after it if that matches `value`.
function without(args, names, value = /^(?:true|false)$/) {
  const kept = [];
  for (let index = 0; index < args.length; index++) {
    const [name, given] = args[index].split("=");
    if (!names.test(name)) kept.push(args[index]);
    else if (given === undefined && value.test(args[index + 1] ?? "")) index++;
  }
  return kept;
}

function has(args, names) {
  return args.some((word) => names.test(word.split("=")[0]));
}

// After `--`, a word is no option.
function withOptions(args, options) {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return [...args.slice(0, end), ...options, ...args.slice(end)];
}

module.exports = { has, withOptions, without };

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:arguments
