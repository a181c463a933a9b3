import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listPids, readProcFile } from "../../src/sandbox/caps/proc.ts";
import {
  endOrphanedLaunches,
  makeTempFolder,
  removeOrphanedTempFolders,
} from "../../src/sandbox/temporary.ts";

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

test("the child that bubblewrap leaves when its starter is killed is ended, once that starter is gone", async ({
  onTestFinished,
}) => {
  const script = `import("${BUILT.href}").then(({ makeTempFolder }) => makeTempFolder("test")).then(console.log); process.stdin.resume()`;
  const starter = spawn(process.execPath, ["-e", script]);
  onTestFinished(() => starter.kill());
  const folder = String(await once(starter.stdout, "data")).trim();
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));

  // As after a kill, nobody reads what bubblewrap says about its child.
  const output = openSync(join(folder, "output"), "w");
  const args = ["--args", "3", "--info-fd", "4", "--", "true", folder];
  const bwrap = spawn("bwrap", args, { stdio: ["ignore", output, "ignore", "pipe", "pipe"] });
  closeSync(output);
  await once(bwrap.stdio[4].destroy(), "close");
  bwrap.stdio[3].end(["--unshare-all", "--ro-bind", "/", "/", ""].join("\0"));
  await once(bwrap, "exit");
  const listLeft = () =>
    listPids("/proc").filter((pid) => readProcFile(`/proc/${pid}/cmdline`).includes(folder));

  await endOrphanedLaunches();
  expect(listLeft()).toHaveLength(1);
  starter.kill("SIGKILL");
  await once(starter, "exit");
  await endOrphanedLaunches();
  await expect.poll(listLeft).toEqual([]);
});
