import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** With no earlier run, vitest starts the largest files first. These are small but slow, and must not start last. */
const isLong = ({ moduleId }) => /\/test\/(chaos|conformance|demo)\//.test(moduleId);

class LongFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((one, other) => isLong(other) - isLong(one));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    exclude: ["**/node_modules/**", "test/tools/**"],
    sequence: { sequencer: LongFirst },
    // Most tests start real processes. These limits only catch a hang.
    testTimeout: 240_000,
    hookTimeout: 120_000,
    teardownTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    // End-to-end tests spend much of their time waiting, so it takes more workers than cores to keep the cores busy.
    maxWorkers: Math.min(2 * availableParallelism() + 1, 12),
    // Files in one worker share a running Coppice and GitHub's OpenAPI description, which are slow to load.
    isolate: false,
    // The cores are all busy, so V8's helper threads only cost. Node 20 also optimises code that is barely warm.
    execArgv: [
      "--single-threaded-gc",
      "--min-semi-space-size=16",
      ...(process.version.startsWith("v20.") ? ["--interrupt-budget=2000000"] : []),
    ],
  },
});
