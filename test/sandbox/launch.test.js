import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { folder, node, processesWith, sandboxWith, serve, shell } from "./fixtures.js";

/** A number of seconds by which a test knows its own `sleep` among the host's processes. */
const longTime = () => `600.${randomInt(1e8, 1e9)}`;
const daemon = (time) => `setsid sh -c 'touch up; exec sleep ${time}' & until [ -e up ]; do :; done`;

describe.each(["bubblewrap", "none"])("with sandbox: %s", (kind) => {
  test("a command works in its folder, reads its input and gives its output and exit code", async () => {
    const sandbox = await sandboxWith({ kind });
    const launch = shell("cat > note; pwd; echo $HOME; echo oops >&2; exit 3");
    const { ending, stdout, log } = await sandbox.run({ ...launch, input: "héllo" });
    expect(ending).toEqual({ kind: "exit", code: 3 });
    expect(stdout).toBe(
      `${sandbox.pathInside(launch.mounts.cwd)}\n${sandbox.pathInside(launch.mounts.home)}\n`,
    );
    expect(log).toContain("oops");
    expect(readFileSync(join(launch.mounts.cwd.source, "note"), "utf8")).toBe("héllo");
  });

  test("scripts can open /dev/stdin, /dev/stdout and /dev/stderr", async () => {
    const sandbox = await sandboxWith({ kind });
    const script = "set -e; cat /dev/stdin > /dev/stdout; echo warned > /dev/stderr";
    const { stdout, log } = await sandbox.run(shell(script, { input: "given" }));
    expect(stdout).toBe("given");
    expect(log).toContain("warned");
  });

  test("launches at the same moment each have their own output", async () => {
    const sandbox = await sandboxWith({ kind });
    const names = Array.from({ length: 12 }, (_, index) => `launch ${index}`);
    const results = await Promise.all(names.map((name) => sandbox.run(shell("cat", { input: name }))));
    expect(results.map(({ log }) => log)).toEqual(names);
  });

  test("a running process answers its input", async () => {
    const running = await (await sandboxWith({ kind })).start(shell("cat"));
    running.stdin.write("ping");
    expect(String(await once(running.stdout, "data"))).toBe("ping");
    running.stdin.end();
    expect((await running.ended).ending).toEqual({ kind: "exit", code: 0 });
  });

  test("large output arrives whole, and the log keeps its end", async () => {
    const { stdout, log } = await (await sandboxWith({ kind })).run(shell("seq 500000"));
    expect(stdout.split("\n")).toHaveLength(500_001);
    expect(log).toBe(stdout.slice(-64 * 1024));
  });

  test("output can be read after the end", async () => {
    const running = await (await sandboxWith({ kind })).start(shell("echo late"));
    await running.ended;
    expect(await text(running.stdout)).toBe("late\n");
  });

  test("nothing of the host's environment is inherited", async () => {
    const ours = folder({ "node_modules/.bin/tool": "#!/bin/sh" });
    const host = { APP_SECRET: "s3cret", PATH: join(ours, "node_modules/.bin") };
    const sandbox = await sandboxWith({ kind }, host);
    const { stdout } = await sandbox.run(shell("env", { env: { GIVEN: "yes" }, network: true }));
    expect(stdout).toContain("GIVEN=yes");
    expect(stdout).not.toMatch(/s3cret|VITEST|node_modules/);
  });

  test("a missing program is named, with exit code 127", async () => {
    const { ending, log } = await (await sandboxWith({ kind })).run(shell("", { command: ["no-such-tool"] }));
    expect(ending).toEqual({ kind: "exit", code: 127 });
    expect(log).toMatch(/no-such-tool.*not found/);
  });

  test("a missing folder is an error, and not the command's failure", async () => {
    const launch = shell("true");
    launch.mounts.cwd.source += "/gone";
    await expect((await sandboxWith({ kind })).run(launch)).rejects.toThrow(/ENOENT.*gone/);
  });

  test.each([
    ["time", "while :; do echo tick; sleep 0.05; done", { time: 300, silence: 60_000 }],
    ["silence", "echo once; sleep 600", { time: 60_000, silence: 300 }],
    ["output", "yes", { time: 60_000, output: 10_000 }],
    ["output", "seq 3000", { time: 60_000, output: 10_000 }],
  ])("the %s limit ends `%s`", async (limit, script, limits) => {
    const { ending, stdout } = await (await sandboxWith({ kind })).run(shell(script, { limits }));
    expect(ending).toEqual({ kind: "limit", limit });
    expect(stdout.length).toBeLessThanOrEqual(10_000);
  });

  test("a process that keeps printing does not reach the silence limit", async () => {
    const launch = shell("for i in $(seq 25); do echo $i >&2; sleep 0.1; done");
    launch.limits.silence = 2000;
    expect((await (await sandboxWith({ kind })).run(launch)).ending).toEqual({ kind: "exit", code: 0 });
  });

  test("a daemon that was left running ends with the launch", async () => {
    const time = longTime();
    const { ending } = await (await sandboxWith({ kind })).run(shell(daemon(time)));
    expect(ending).toEqual({ kind: "exit", code: 0 });
    expect(processesWith(time)).toEqual([]);
  });

  test("aborting ends the whole tree, even if it ignores SIGTERM", async () => {
    const time = longTime();
    const controller = new AbortController();
    const script = `trap '' TERM; ${daemon(time)}; echo ready; wait`;
    const sandbox = await sandboxWith({ kind });
    const running = await sandbox.start(shell(script, { signal: controller.signal, network: true }));
    await once(running.stdout, "data");
    expect(processesWith(time)).not.toEqual([]);
    controller.abort();
    expect((await running.ended).ending).toEqual({ kind: "stopped" });
    expect(processesWith(time)).toEqual([]);
  });

  test("a launch that was aborted beforehand is stopped", async () => {
    const time = longTime();
    const launch = shell(`sleep ${time}`, { signal: AbortSignal.abort() });
    expect((await (await sandboxWith({ kind })).run(launch)).ending).toEqual({ kind: "stopped" });
    expect(processesWith(time)).toEqual([]);
  });
});

test("a unix socket of the host is a port in the sandbox", async () => {
  const socket = join(folder(), "tools.sock");
  await serve((request, response) => response.end(`asked ${request.url}`), socket);
  const script = "console.log(await (await fetch('http://127.0.0.1:4000/list')).text()); process.exit(4)";
  const { stdout, ending } = await (await sandboxWith()).run(node(script, { ports: { 4000: socket } }));
  expect(stdout).toBe("asked /list\n");
  expect(ending).toEqual({ kind: "exit", code: 4 });
});

test("with `sandbox: none`, each launch of the repository's code has a port of its own", async () => {
  const sandbox = await sandboxWith({ kind: "none" });
  const launch = () => sandbox.run(shell("echo $PORT", { network: true, env: { PORT: "3000" } }));
  const ports = (await Promise.all([launch(), launch()])).map(({ stdout }) => Number(stdout));
  expect(new Set([0, 3000, ...ports]).size).toBe(4);
});
