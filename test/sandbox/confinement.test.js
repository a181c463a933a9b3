import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { SandboxUnavailableError } from "../../src/sandbox/probe.ts";
import { folder, node, makeMounts, sandboxWith, serve, shell } from "./fixtures.js";

test("a process is an ordinary user with no capabilities, and sees no process of the host", async () => {
  const script = `id -u; whoami; grep CapEff /proc/self/status; test -e /proc/${process.pid} || echo alone`;
  const { stdout } = await (await sandboxWith()).run(shell(script));
  expect(stdout).toBe("1000\ncoppice\nCapEff:\t0000000000000000\nalone\n");
});

test("a file outside the mounts is not visible, also through a link, unless there is no sandbox", async () => {
  const secret = join(folder({ key: "s3cret" }), "key");
  const launch = shell(`cat ${secret} link`);
  symlinkSync(secret, join(launch.mounts.cwd.source, "link"));
  expect((await (await sandboxWith()).run(launch)).stdout).toBe("");
  expect((await (await sandboxWith({ kind: "none" })).run(launch)).stdout).toBe("s3crets3cret");
});

test("only what is mounted as writable can be written", async () => {
  const toolchain = folder();
  const launch = shell(
    `for d in /usr /etc / ${toolchain} /objects /workspace $HOME /tmp; do test -w $d && echo $d; done`,
  );
  launch.mounts.extra.push({ source: folder(), target: "/objects" });
  const { stdout } = await (await sandboxWith({ mounts: [toolchain] })).run(launch);
  expect(stdout).toBe("/workspace\n/home/coppice\n/tmp\n");
});

test("a read-only file inside a writable folder stays as it is", async () => {
  const where = makeMounts({ ".git": "gitdir: ours" });
  const file = join(where.cwd.source, ".git");
  where.extra.push({ source: file, target: "/workspace/.git" });
  await (await sandboxWith()).run(shell("echo theirs > .git; rm -f .git; touch other", { mounts: where }));
  expect(readFileSync(file, "utf8")).toBe("gitdir: ours");
  expect(existsSync(join(where.cwd.source, "other"))).toBe(true);
});

test("hidden paths and npm's settings are masked inside a mount, and a worktree may lie among them", async () => {
  const root = folder({
    "open.txt": "open ",
    ".env": "s3cret",
    npmrc: "s3cret",
    "home/app.pem": "s3cret",
    "home/threads/1-a/code": "mine",
    "home/threads/2-a/code": "s3cret",
  });
  const alias = join(folder(), "alias");
  symlinkSync(root, alias);
  const hidden = [
    join(alias, ".env"),
    join(root, "home"),
    join(root, "home/app.pem"),
    join(root, "not-there"),
  ];
  const sandbox = await sandboxWith(
    { mounts: [root], hidden },
    { npm_config_globalconfig: join(root, "npmrc") },
  );
  const launch = shell(`find ${root} /again . -type f -exec cat {} +`);
  launch.mounts.cwd.source = join(root, "home/threads/1-a");
  launch.mounts.extra.push({ source: alias, target: "/again" });
  expect((await sandbox.run(launch)).stdout).toBe("open open mine");
});

test("a toolchain's programs are on PATH", async () => {
  const toolchain = folder({ "bin/compile": "#!/bin/sh\necho compiled" });
  expect((await (await sandboxWith({ mounts: [toolchain] })).run(shell("compile"))).stdout).toBe(
    "compiled\n",
  );
});

test("a program is mounted with its packages, and without what lies beside them", async () => {
  const root = folder({
    ".env": "s3cret",
    "bin/.keep": "",
    "node_modules/words/index.js": "module.exports = 'hello'",
    "node_modules/agent/cli.js": `#!/usr/bin/env node
      console.log(require("words"), require("fs").existsSync(__dirname + "/../../.env"))`,
  });
  symlinkSync("../node_modules/agent/cli.js", join(root, "bin/agent"));
  const sandbox = await sandboxWith({}, { PATH: join(root, "bin") });
  expect((await sandbox.run(shell("", { command: ["agent"], mountProgram: true }))).stdout).toBe(
    "hello false\n",
  );
  expect((await sandbox.run(shell("", { command: ["agent"] }))).ending).toEqual({ kind: "exit", code: 127 });
});

test("a launch cannot reach the host's loopback, nor a service that it was not given", async () => {
  const outside = await serve();
  const socket = join(folder(), "model.sock");
  const service = await serve(undefined, socket);
  const script = `
    import { connect } from "node:net";
    for (const to of [{ host: "127.0.0.1", port: ${outside.port} }, { path: "${socket}" }]) {
      console.log(await new Promise((say) => connect(to, () => say("reached")).on("error", (e) => say(e.code))));
    }
    process.exit();`;
  const sandbox = await sandboxWith();
  expect((await sandbox.run(node(script))).stdout).toBe("ECONNREFUSED\nENOENT\n");
  expect((await sandbox.run(node(script, { network: true }))).stdout).toBe("ECONNREFUSED\nENOENT\n");
  expect([...outside.requests, ...service.requests]).toEqual([]);
  expect((await (await sandboxWith({ kind: "none" })).run(node(script))).stdout).toBe("reached\nreached\n");
});

test("a variable cannot carry options to bubblewrap", async () => {
  const launch = shell("true", { env: { MODEL: `x\0--bind\0${folder()}\0/extra` } });
  await expect((await sandboxWith()).run(launch)).rejects.toThrow(/NUL/);
});

const REFUSING = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";

test.each([
  ["bwrap is not installed", { apk: "#!/bin/sh" }, [], /not on PATH.*apk add bubblewrap/],
  ["the kernel refuses it", { bwrap: REFUSING }, [], /Permission denied.*user namespaces/i],
  ["a mount is missing", { bwrap: REFUSING }, ["/no/such/toolchain"], /names \/no\/such\/toolchain/],
])("when %s, opening says why and does not fall back", async (_case, programs, mounts, why) => {
  const settings = { kind: "bubblewrap", allow: [], mounts, hidden: [] };
  const error = await openSandbox(settings, { PATH: folder(programs) }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SandboxUnavailableError);
  expect(error.message).toMatch(why);
  expect(error.message).toContain("`sandbox: none` in server.yml");
});
