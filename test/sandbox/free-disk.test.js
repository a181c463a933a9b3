import { spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, mkdirSync, rmSync, statfsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { expect, onTestFinished } from "vitest";
import { MAIN, runCoppice } from "../support/coppice.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { folder, sandboxWith, shell } from "./fixtures.js";

const MB = 2 ** 20;
const [SIZE, LEAST] = [200 * MB, 100 * MB];

/** Coppice with its Redis, its workers' folders and its temporary files on a small disk, which only it has mounted. */
async function onSmallDisk(newTestbed, config) {
  const testbed = await newTestbed({ config: { limits: { "free-disk": "100MB", spares: 0 }, ...config } });
  const disk = join(testbed.folder, "disk");
  mkdirSync(disk);
  for (const name of ["redis", "workers"]) symlinkSync(join(disk, name), join(testbed.home, name));
  const mount = `mount -t tmpfs -o size=${SIZE} disk "$0" && mkdir "$0/redis" "$0/workers" "$0/tmp" && exec "$@"`;
  testbed.run = (args) => {
    const command = ["--map-root-user", "--mount", "sh", "-c", mount, disk, process.execPath, MAIN, ...args];
    const env = { ...testbed.env, TMPDIR: join(disk, "tmp") };
    return testbed.processes[testbed.processes.push(runCoppice(command, { bin: "unshare", env })) - 1];
  };
  const coppice = await testbed.start();
  const seen = `/proc/${coppice.pid}/root${disk}`;
  const free = () => statfsSync(seen).bavail * statfsSync(seen).bsize;
  return { testbed, coppice, seen, free };
}

/** Writes until it is ended, at some 50 MB a second. */
const flood = (target) => `n=0; while :; do n=$((n + 1)); head -c 1M /dev/zero ${target}; sleep 0.02; done`;
const files = { ".gitignore": "out/\n" };

test("an agent that fills the disk is ended with its work saved, the space is freed, and no other agent is blamed", async ({
  newTestbed,
}) => {
  const { testbed, coppice, seen, free } = await onSmallDisk(newTestbed);
  const repo = await testbed.repository({ files });
  const [greedy, other] = [await repo.labelIssue("Fill the disk"), await repo.labelIssue("Build")];
  const [turn, innocent] = [await greedy.turn(), await other.turn()];
  // It has more on the disk than the other will have.
  await innocent.sh("mkdir out; head -c 55M /dev/zero > out/build");

  await turn.attempt(`echo kept > work.txt; mkdir out; setsid sh -c '${flood("> out/$n")}' & wait`);
  expect(await greedy.reply()).toContain("limits.free-disk");
  expect(free()).toBeGreaterThan(LEAST + 30 * MB);
  await innocent.sh("rm out/build");

  for (const command of [
    `mkdir ~/go; touch ~/note; head -c 30M /dev/zero > ~/go/cache; chmod a-w ~/go; ${flood("> new-$n")}`,
    `exec 7> log; rm log; ${flood(">&7")}`,
  ]) {
    await greedy.comment("/retry");
    await (await greedy.turn()).attempt(command);
    expect(await greedy.reply()).toContain("limits.free-disk");
    expect(free()).toBeGreaterThan(LEAST + 30 * MB);
  }
  await greedy.comment("/retry");
  const last = await greedy.turn();
  expect(await last.sh("cat work.txt; ls ~")).toBe("kept\nnote");

  // Another program takes the room, while both agents write a little.
  writeFileSync(join(seen, "foreign"), Buffer.alloc(free() - LEAST / 2));
  await last.sh("rm new-*; head -c 1M /dev/zero > out/small");
  await innocent.does("touch built");
  rmSync(join(seen, "foreign"));
  await last.finish();
  await Promise.all([greedy.pull(), other.pull()]);
  expect(await other.unread()).toEqual([]);
  expect(coppice.lines.join()).not.toContain("Redis has ended");
});

test("`setup` and a check that fill the disk are ended, with no sandbox too, and also when they fill it at once", async ({
  newTestbed,
}) => {
  const { testbed, free } = await onSmallDisk(newTestbed, { sandbox: "none" });
  const setup = `mkdir out; fallocate -l 150M out/all`;
  const first = await (await testbed.repository({ files, config: { setup } })).labelIssue("Set up");
  expect(await first.reply()).toContain("limits.free-disk");
  await expect.poll(free).toBeGreaterThan(LEAST);

  const verify = `test ! -e file.txt || { ${flood('> "$TMPDIR/$n"')}; }`;
  const repo = await testbed.repository({ files, config: { verify, autofix: { rounds: 0 } } });
  const issue = await repo.labelIssue("Write a file");
  await (await issue.turn()).does("touch file.txt");
  expect(JSON.stringify((await (await issue.pull()).check()).output)).toContain("limits.free-disk");
  await expect.poll(free).toBeGreaterThan(LEAST);
});

test("an internal script, whose archive the host writes, is ended at half of the limit", async () => {
  const disk = folder();
  const mount = `mount -t tmpfs -o size=${SIZE} disk "$0" && echo && read line`;
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, disk]);
  onTestFinished(() => holder.stdin.end());
  await once(holder.stdout, "data");
  const seen = `/proc/${holder.pid}/root${disk}`;
  writeFileSync(join(seen, "earlier"), Buffer.alloc(90 * MB));
  const caps = { memory: 2 ** 40, processes: 1000, disk: 2 ** 40 };
  const sandbox = await sandboxWith({ kind: "none", caps, freeDisk: { minBytes: LEAST } });
  mkdirSync(join(seen, "checkout"));
  const checkout = { source: join(seen, "checkout"), target: "/workspace", writable: true };

  const running = await sandbox.start(
    shell(flood(""), { mounts: { cwd: checkout, home: checkout, extra: [] }, internal: true }),
  );
  await pipeline(running.stdout, createWriteStream(join(seen, "archive")));
  expect((await running.ended).ending).toMatchObject({ limit: "free-disk" });
  const { bavail, bsize } = statfsSync(seen);
  expect(bavail * bsize).toBeLessThan(LEAST / 2);
});
