import { defineConfig } from "vitest/config";

/** Shows only what goes wrong. A benchmark prints its own figures. */
const reporter = {
  onTestRunEnd(modules, errors) {
    const failed = modules.flatMap((one) => [
      ...one.errors(),
      ...[...one.children.allTests()].flatMap((test) => test.result().errors ?? []),
    ]);
    for (const { message, diff = "" } of [...failed, ...errors]) console.error(message, diff);
  },
};

// vitest runs them because they share the tests' support, which imports TypeScript.
export default defineConfig({
  test: {
    include: ["bench/*.bench.js"],
    reporters: [reporter],
    disableConsoleIntercept: true,
    testTimeout: 3600_000,
    hookTimeout: 600_000,
  },
});
