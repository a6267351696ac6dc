// Which packages of a workspace must run their test scripts for the selected tests.
// Those that the selected ones depend on must, since such a script often builds its package first.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { isWithin, relative, request, wantedPaths } = require("./common.cjs");

const full = (fromRoot) => path.resolve(request.root, fromRoot);

function* upFrom(folder) {
  for (let each = folder; each.startsWith(request.root); each = path.dirname(each)) yield each;
}

function ownDependenciesOf(folder) {
  let manifest;
  try {
    manifest = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8").trimStart());
  } catch {
    return [];
  }
  const names = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies, ...manifest.peerDependencies });
  const found = [];
  for (const name of names) {
    const places = [...upFrom(folder)].map((each) => path.join(each, "node_modules", name));
    const link = places.find((place) => fs.existsSync(place));
    const target = link && fs.realpathSync(link);
    if (target && relative(target)) found.push(target);
  }
  return found;
}

// Absolute folders: `exactly` these, and all that lie `below` those.
function neededFolders() {
  if (wantedPaths.length === 0) return { exactly: [], below: [request.root] };
  const paths = [...new Set(wantedPaths)];
  const inside = request.packages.filter(({ folder }) => paths.some((wanted) => isWithin(folder, wanted)));
  const needed = new Set(inside.map(({ folder }) => full(folder)));
  for (const wanted of paths) {
    for (const folder of upFrom(full(wanted))) {
      if (fs.existsSync(path.join(folder, "package.json"))) needed.add(folder);
    }
  }
  for (const folder of needed) {
    // A link may lead to a package's build output, so its own folder is among those above.
    for (const target of ownDependenciesOf(folder)) {
      for (const each of upFrom(target)) needed.add(each);
    }
  }
  return { exactly: [...needed], below: paths.map(full) };
}

module.exports = { neededFolders };

// Without a file URL, Node.js leaves it out of the project's coverage.
//# sourceURL=devtools:script_packages
