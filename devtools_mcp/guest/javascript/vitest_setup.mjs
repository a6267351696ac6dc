// In vitest's workers: picks the tests, and says which one starts.
// The reporter cannot do that, because a worker that is stuck in a loop sends it nothing.
import { createRequire } from "node:module";
import { afterAll, beforeAll, beforeEach } from "vitest";

// Loaded by Node.js itself, so that Vite neither transforms nor mocks it.
const { emit, request, testId, wants } = createRequire(process.execPath)(process.env.DEVTOOLS_COMMON);

// A task is a file, a suite or a test. Only a file has `filepath`.
// vitest 1 puts a nameless suite, which has no `id`, around the others.
const namesOf = (task) => (task?.id && !task.filepath ? [...namesOf(task.suite), task.name] : []);
const idOf = (task) => testId(task.file.filepath, namesOf(task));

// Marks what holds no wanted test as skipped. Returns how many of the task's tests are wanted.
function skipUnwanted(task) {
  let wanted = 0;
  if (task.tasks) {
    for (const child of task.tasks) wanted += skipUnwanted(child);
  } else if (wants(idOf(task))) {
    wanted = 1;
  }
  const isFiltered = request.ids.length > 0 || request.name;
  if (wanted === 0 && isFiltered && !task.filepath) task.mode = "skip";
  return wanted;
}

// A test without its snapshot would write one that is thrown away, and pass every time. vitest reads this
// setting as the file starts, and again as it ends, when "none" would also fail the file for unused snapshots.
const { snapshotOptions } = globalThis.__vitest_worker__.config;
if (snapshotOptions.updateSnapshot === "new" && !request.write_snapshots) {
  snapshotOptions.updateSnapshot = "none";
  afterAll(() => {
    snapshotOptions.updateSnapshot = "new";
  });
}

let running = []; // several, if tests are concurrent

beforeAll(() => {
  const file = globalThis.__vitest_worker__.current;
  emit("more", { count: skipUnwanted(file), key: file.id });
});

// A test's result is final only after its own hooks, so the next test reports it.
beforeEach(({ task }) => {
  const stillRunning = [];
  for (const earlier of running) {
    if (earlier === task) continue; // it is being retried
    const state = earlier.result.state;
    if (state === "run") {
      stillRunning.push(earlier);
    } else if (state === "pass") {
      emit("finish", { id: idOf(earlier), key: earlier.id, outcomes: ["passed"] });
    } else {
      emit("leave", { id: idOf(earlier) }); // the reporter describes a failure
    }
  }
  running = [...stillRunning, task];
  emit("start", { id: idOf(task) });
});
