import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeTempFolder, removeOrphanedTempFolders } from "../../src/sandbox/temporary.ts";

const BUILT = new URL("../../dist/src/sandbox/temporary.js", import.meta.url);

test("the temporary folder of a process that has ended is removed, and that of a running process stays", async ({
  onTestFinished,
}) => {
  const script = `import("${BUILT.href}").then(({ makeTempFolder }) => makeTempFolder("test")).then(console.log)`;
  const left = execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }).trim();
  const own = await makeTempFolder("test");
  onTestFinished(() => rmSync(own, { recursive: true }));
  expect(left).toContain("coppice-test-");

  await removeOrphanedTempFolders();
  expect([existsSync(left), existsSync(own)]).toEqual([false, true]);
});
