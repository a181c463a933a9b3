import { realpathSync } from "node:fs";
import { expect } from "vitest";
import { openSandbox } from "../../../src/sandbox/open.ts";
import { openTestStore } from "../../support/tool-store.js";
import { test } from "../projects.js";
import { findTest, summarize } from "../runners/native.js";

const FILES = {
  "web/package.json": JSON.stringify({ scripts: { test: "bun test --bail && echo went on" } }),
  "web/sum.test.ts": `import { describe, expect, test } from "bun:test";
describe("a<b", () => describe("inner", () => test("fails", () => expect(1 + 1).toBe(3))));
test("passes", () => {});
test.skip("later", () => {});
`,
  "web/unloaded.test.ts": 'import "./missing";\n',
};

// The older one leaves a file that cannot load out of its report.
test.for(["1.2", "latest"])(
  "Bun %s gives a result for each test behind a script",
  async (version, { project }) => {
    const sandbox = await openSandbox({ kind: "bubblewrap", allow: [], mounts: [], hidden: [] });
    const { folders } = await openTestStore(sandbox).provide("bun", version, new AbortController().signal);
    const { collect } = await project.checkOut(FILES, {
      mounts: folders.map((folder) => realpathSync(folder)),
    });

    const goingOn = await collect("cd web && bun run test", { keepGoing: true });
    expect(goingOn).toMatchObject({
      passed: true,
      runners: ["bun"],
      log: expect.stringMatching(/^went on/m),
    });
    expect(summarize(goingOn)).toEqual([
      "web/sum.test.ts a<b > inner > fails failed",
      "web/sum.test.ts later skipped",
      "web/sum.test.ts passes passed",
      "web/unloaded.test.ts (file) failed",
    ]);
    expect(findTest(goingOn, "passes").line).toBe(3);
    expect((await collect("bun test")).ending).toBe("exit code 1");
    expect(await collect("bun test nothing", { keepGoing: true })).toMatchObject({
      passed: false,
      tests: [],
    });
  },
);
