import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { checkRipgrep } from "../../src/cli/commands/doctor/programs.ts";
import { checkRedis, judgeRedis } from "../../src/cli/commands/doctor/redis.ts";
import { ensureSocketFolder } from "../../src/server/home.ts";
import { formatSteps, findInstallSteps } from "../../src/config/system-packages.ts";
import { startPrivateRedis } from "../../src/engine/redis/private-server.ts";
import { createRedis } from "../../src/engine/redis/client.ts";
import { writeFiles } from "../support/files.js";
import { findingsAbout, REDIS, findSystemProgram, test, withoutPrograms } from "./doctor-fixtures.js";

const SUDO = process.getuid() === 0 ? "" : "sudo ";
const listFaults = (findings) =>
  findings.filter(({ level }) => level !== "fine").map(({ level, topic }) => `${level} ${topic}`);

test.for([
  ["apt-get", "sudo apt-get update; sudo apt-get install -y git redis-server"],
  ["dnf", "sudo dnf install -y git valkey"],
  ["pacman", "sudo pacman -S --needed --noconfirm git valkey"],
  ["apk", "sudo apk add git redis"],
  ["zypper", "sudo zypper --non-interactive install git redis"],
  ["brew", "brew install git redis"],
])("the command for %s has sudo only where it is needed", ([name, command], { directory }) => {
  writeFiles(directory, { [name]: "#!/bin/sh", brew: "#!/bin/sh" });
  const typed = (isRoot) => formatSteps(findInstallSteps(["git", "redis"], directory, isRoot));
  expect([typed(false), typed(true)]).toEqual([command, command.replaceAll("sudo ", "")]);
});

test("--fix installs all that is missing at once, and checks again", async ({ operator }) => {
  const { bin } = operator;
  const link = (target, name) => `${findSystemProgram("ln")} -s ${target} ${bin}/${name}`;
  const links = [
    link(findSystemProgram("git"), "git"),
    link(REDIS, "redis-server"),
    link(findSystemProgram("bwrap"), "bwrap"),
  ];
  rmSync(join(bin, "bwrap"));
  withoutPrograms(operator, `echo Reading lists; test "$1" = install || exit 100\n${links.join("\n")}`);
  operator.configure("harnesses: { mine: { type: command, command: [sh] } }\ntools: { install: false }");

  const { code, json, stderr } = await operator.run(["doctor", "--fix", "--json"]);

  const install = "install -y git redis-server bubblewrap";
  expect(stderr).toContain(`Running: ${SUDO}apt-get update; ${SUDO}apt-get ${install}\nReading lists`);
  expect(readFileSync(join(bin, "asked"), "utf8")).toBe(`update\n${install}\n`);
  expect([code, listFaults(json.findings)]).toEqual([0, ["warning caps", "warning credentials"]]);
  expect(findingsAbout(json, "git", "program")[0].text).toMatch(/git version \d/);
});

test("other commands name what they lack with its command, and install nothing", async ({ operator }) => {
  withoutPrograms(operator, "");
  const [demo, conflicts] = await Promise.all([
    operator.run(["demo"]),
    operator.run(["conflicts", "--base", "main", "one"]),
  ]);
  expect(demo).toMatchObject({ code: 2, stdout: "" });
  expect(demo.stderr).toMatch(/install -y git`\.\nNeither redis-server.*install -y redis-server`\.\n$/);
  expect(conflicts).toMatchObject({ code: 2, stderr: expect.stringContaining("apt-get install -y git`") });
  expect(() => readFileSync(join(operator.bin, "asked"))).toThrow(/ENOENT/);
});

test("ripgrep is looked for where sandboxes look", async ({ directory }) => {
  writeFiles(directory, { apk: "#!/bin/sh", "tools/rg": "#!/bin/sh" });
  expect(await checkRipgrep("opencode", [join(directory, "tools")], directory)).toMatchObject({
    level: "fine",
  });
  expect(await checkRipgrep("opencode", [directory], directory)).toMatchObject({
    install: "ripgrep",
    fix: expect.stringContaining("apk add ripgrep"),
  });
});

test("Redis is judged by its own settings and status", async ({ operator: { home, bin } }) => {
  const environment = { home, variables: { PATH: bin } };
  const socket = join(await ensureSocketFolder(home), "redis.sock");
  mkdirSync(join(home, "redis"));
  expect(await checkRedis(environment)).toMatchObject([{ level: "fine", topic: "program" }]);
  const gone = await checkRedis({ ...environment, redisUrl: `unix://${socket}` });
  expect(listFaults(gone)).toEqual(["problem connection"]);

  const server = await startPrivateRedis(join(home, "redis"), socket, bin, console);
  const redis = createRedis(server.url);
  try {
    const own = await checkRedis(environment);
    expect(own.map(({ topic }) => topic)).toEqual(["version", "eviction", "durability", "writes"]);
    expect(listFaults(own)).toEqual([]);

    const given = () => checkRedis({ ...environment, redisUrl: server.url });
    await redis.config("SET", "appendfsync", "everysec");
    await redis.config("SET", "maxmemory-policy", "allkeys-lru");
    const findings = await given();
    expect(listFaults(findings)).toEqual(["problem eviction", "warning durability"]);
    expect(findings[2].text).toContain("appendfsync everysec");

    await redis.call("ACL", "SETUSER", "default", "-config");
    expect((await given())[2].text).toContain("does not tell");
    await redis.call("ACL", "SETUSER", "default", "+config");

    await redis.config("SET", "appendonly", "no");
    // A folder in the place of its snapshot is a write that fails, even for root.
    mkdirSync(join(home, "redis", "dump.rdb"));
    await redis.bgsave();
    await expect.poll(async () => listFaults(await given())).toContain("problem writes");
    expect((await given())[2].text).toContain("no append-only file");
  } finally {
    redis.disconnect();
    await server.stop();
  }
});

test.for([
  { facts: { redis_version: "4.0.14" }, faults: ["problem version"] },
  { facts: { redis_version: "6.0.16" }, faults: ["problem version"] },
  { facts: { redis_version: "6.2.0" }, faults: [] },
  { facts: { redis_version: "10.0.0" }, faults: [] },
  { facts: { role: "slave" }, faults: ["problem writes"] },
  { facts: { aof_last_write_status: "err" }, faults: ["problem writes"] },
])("a Redis with $facts gives $faults", ({ facts, faults }) => {
  const good = {
    redis_version: "7.2.4",
    maxmemory_policy: "noeviction",
    aof_enabled: "1",
    appendfsync: "always",
  };
  expect(listFaults(judgeRedis({ ...good, ...facts }, "It"))).toEqual(faults);
});

test("a failed install is reported, and the advice is still shown", async ({ operator }) => {
  withoutPrograms(operator, "exit 100");
  const { code, stdout, stderr } = await operator.run(["doctor", "--fix"]);
  expect(code).toBe(1);
  expect(stderr).toContain("That failed, with exit code 100.");
  expect(stdout).toMatch(/✗ .*found no git on PATH\.\n +Fix: Install it with `.*apt-get install -y git`/);
});
