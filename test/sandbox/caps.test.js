import { chownSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { judgeCaps } from "../../src/cli/commands/doctor/sandbox.ts";
import { claimCgroup } from "../../src/sandbox/caps/cgroup.ts";
import { createDiskCheck } from "../../src/sandbox/caps/disk.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { PATH } from "../support/coppice.js";
import { folder, processesWith, shell } from "./fixtures.js";

const MB = 2 ** 20;
const caps = { memory: 40 * MB, processes: 20, disk: 5 * MB };
const at = (limit) => ({ kind: "limit", limit, amount: caps[limit] });
const NO_CGROUP = { root: "/nowhere", membership: "", pid: process.pid, uid: 1 };
const open = (kind, where = NO_CGROUP) =>
  openSandbox({ kind, allow: [], mounts: [], hidden: [], caps }, { PATH, HOME: folder() }, () => where);
/** Allocates this many megabytes, in one piece. */
const hold = (megabytes, then) => `perl -e 'vec($x, ${megabytes * MB}, 8) = 1; ${then}'`;

describe.for(["bubblewrap", "none"])("the watchdog, with the sandbox %s", (kind) => {
  test("ends a launch at each cap, daemons included", async () => {
    const sandbox = await open(kind);
    const daemon = `sleep 50.${process.pid}`;
    const scripts = [
      ["memory", `${hold(25, "sleep 50")} & ${hold(25, "sleep 50")}`],
      ["processes", `for n in $(seq 30); do (setsid ${daemon} &); done; sleep 50`],
      ["disk", "head -c 3M /dev/zero > a; head -c 3M /dev/zero > ~/b; sleep 50"],
      ...(kind === "none"
        ? []
        : [["memory", "for f in /tmp /var/tmp /dev/shm; do head -c 15M /dev/zero > $f/a; done; sleep 50"]]),
    ];
    const ends = await Promise.all(scripts.map(([, script]) => sandbox.run(shell(script))));
    expect(ends.map(({ ending }) => ending)).toEqual(scripts.map(([limit]) => at(limit)));
    expect(processesWith(daemon.replace(" ", "\0"))).toEqual([]);
  });

  test("does not end forks that share their memory, and Coppice's own scripts on a full checkout", async () => {
    const sandbox = await open(kind);
    const ends = await Promise.all([
      sandbox.run(shell(hold(20, "fork; fork; sleep 2"))),
      sandbox.run(shell("head -c 8M /dev/zero > a; sleep 2", { internal: true })),
    ]);
    expect(ends.map(({ ending }) => ending)).toEqual(ends.map(() => ({ kind: "exit", code: 0 })));
  });
});

test("a checkout is measured rarely, and more rarely the longer that takes", async () => {
  let [now, size] = [0, 0];
  const times = [];
  const measure = async () => (times.push(now), (now += 60_000), size);
  const isOver = createDiskCheck(folder(), 2 ** 50, measure, () => now);
  for (; now < 1_400_000; now += 10_000) expect(await isOver()).toBe(false);
  expect(times).toEqual([30_000, 1_290_000]);
  [now, size] = [3_000_000, 2 ** 51];
  expect(await isOver()).toBe(true);
});

// A scratch folder stands for the cgroup tree, and the test writes what the kernel would. No kernel's cgroup is touched.
describe("a delegated cgroup", () => {
  function tree(files = {}) {
    const root = folder({
      "cgroup.controllers": "cpu memory pids\n",
      "own.service/cgroup.controllers": "cpu memory pids\n",
      "own.service/cgroup.procs": `${process.pid}\n`,
      ...files,
    });
    const own = join(root, "own.service");
    if (process.getuid() === 0) chownSync(own, 1000, 1000);
    return { own, root, membership: "0::/own.service\n", pid: process.pid, uid: statSync(own).uid };
  }

  test.for([
    ["bubblewrap", "memory", "memory.events", "max 9\noom 1\noom_kill 2\n"],
    ["none", "processes", "pids.events", "max 1\n"],
  ])(
    "contains a launch of %s from its first process, and reports the %s cap",
    async ([kind, limit, file, events]) => {
      const where = tree();
      const sandbox = await open(kind, where);
      const read = (...path) => readFileSync(join(where.own, ...path), "utf8");
      const groups = () => readdirSync(where.own).filter((name) => name.startsWith("sandbox-"));
      expect(judgeCaps(sandbox.enforcer).map(({ level }) => level)).toEqual(["fine", "fine"]);
      expect([read("coppice/cgroup.procs"), read("cgroup.subtree_control")]).toEqual([
        `${process.pid}`,
        "+memory +pids",
      ]);
      for (const name of groups()) rmSync(join(where.own, name), { recursive: true });
      await sandbox.run(shell(":", { internal: true }));
      expect(groups()).toEqual([]);

      const running = await sandbox.start(shell("echo up; exec sleep 50"));
      await new Promise((resolve) => running.stdout.once("data", resolve));
      const [group] = groups();
      const settings = ["memory.max", "pids.max", "memory.swap.max", "memory.oom.group"];
      expect(settings.map((name) => Number(read(group, name)))).toEqual([caps.memory, caps.processes, 0, 1]);
      const first = readFileSync(`/proc/${Number(read(group, "cgroup.procs"))}/status`, "utf8");
      expect(first).toContain(`PPid:\t${process.pid}\n`);
      writeFileSync(join(where.own, group, file), events);
      expect((await running.ended).ending).toEqual(at(limit));
      expect(readdirSync(where.root).toSorted()).toEqual(["cgroup.controllers", "own.service"]);
    },
  );

  test.for([
    ["cgroup v2", {}, { membership: "4:memory:/\n" }],
    ["as root", {}, { uid: 0 }],
    ["not delegated", {}, { uid: 54_321 }],
    ["no memory controller", { "own.service/cgroup.controllers": "pids\n" }],
    ["other processes", { "own.service/cgroup.procs": `1\n${process.pid}\n` }],
  ])("is left alone, and doctor says why: %s", async ([reason, files, other]) => {
    const where = { ...tree(files), ...other };
    const { why } = await claimCgroup(where);
    expect(why).toContain(reason);
    expect(existsSync(join(where.own, "coppice"))).toBe(false);
    expect(judgeCaps({ by: "watchdog", why })[0]).toMatchObject({
      level: "warning",
      text: expect.stringContaining(`\`limits.memory\` and \`limits.processes\`, because ${why}`),
      fix: expect.stringContaining("Delegate=yes"),
    });
  });
});
