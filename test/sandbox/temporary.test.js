import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeTempFolder, removeOrphanedTempFolders } from "../../src/sandbox/temporary.ts";

const BUILT = new URL("../../dist/src/sandbox/temporary.js", import.meta.url);

test("a sweep removes the folder of a process that has ended, and leaves that of one that lives", async ({
  onTestFinished,
}) => {
  const script = `import("${BUILT.href}").then(({ makeTemporary }) => makeTemporary("test")).then(console.log)`;
  const left = execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }).trim();
  const own = await makeTempFolder("test");
  onTestFinished(() => rmSync(own, { recursive: true }));
  expect(left).toContain("coppice-test-");

  await removeOrphanedTempFolders();
  expect([existsSync(left), existsSync(own)]).toEqual([false, true]);
});
