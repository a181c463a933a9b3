import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { provideEnvironment } from "../../src/environment/provide.ts";
import { describeFailure } from "../../src/environment/tools/causes.ts";
import { chooseFitting, chooseNearest, resolveAlias } from "../../src/environment/tools/choose.ts";
import { chooseEvictions } from "../../src/environment/tools/eviction.ts";
import { RECIPES } from "../../src/environment/tools/recipes.ts";
import { openToolStore } from "../../src/environment/tools/store.ts";

import { folder, sandboxWith, serve, shell } from "../sandbox/fixtures.js";
import { writeFiles } from "../support/files.js";
import { openTestStore } from "../support/tool-store.js";
import { until } from "../support/until.js";
import {
  listInstalled,
  listProcessesIn,
  NEVER,
  openCountingSandbox,
  runWith,
  startMirror,
} from "./tool-fixtures.js";

const NOW = new Date("2026-06-01");
const VERSIONS = {
  node: ["18.20.5", "20.20.2", "22.13.0", "22.17.0", "22.22.3", "24.3.0", "24.16.0", "25.8.2", "26.2.0"],
  java: ["8.0.472", "11.0.9.1", "17.0.18", "20.0.2", "21.0.10", "24.0.2", "25.0.2", "26.0.1"],
  python: ["2.7.18", "3.8.1", "3.8.20", "3.12.0", "3.12.15", "3.13.16", "3.14.8"],
  go: ["1.21.5", "1.21.13", "1.26.3"],
  yarn: ["1.22.22", "3.8.7", "4.0.0-rc.1", "4.19.0", "5.0.0-rc.1"],
  postgres: ["15.18", "16.2", "16.14", "17.10", "18.6"],
};

describe("the choice of a version", () => {
  test.for([
    ["node", "22", "22.22.3"],
    ["node", ">=18", "24.16.0"],
    ["node", ">=18 <24", "22.22.3"],
    ["node", "25", "25.8.2"],
    ["node", "22.15.0", undefined],
    ["java", "*", "21.0.10"],
    ["java", ">=22", "25.0.2"],
    ["java", "11", "11.0.9.1"],
    ["python", ">=3.9", "3.13.16"],
    ["go", ">=1.21.5", "1.26.3"],
    ["yarn", "*", "1.22.22"],
    ["yarn", ">=2", "4.19.0"],
    ["yarn", "4.0.0-rc.1", "4.0.0-rc.1"],
    ["postgres", "16", "16.14"],
    ["postgres", "16.2", "16.2"],
  ])("%s %s is %s", ([name, range, expected]) => {
    expect(chooseFitting(range, VERSIONS[name], RECIPES[name], NOW)).toBe(expected);
  });

  test.for([
    ["node", "22.15.0", "22.17.0"],
    ["node", "22.30.0", "22.22.3"],
    ["node", "23", "24.16.0"],
    ["node", ">=30", "26.2.0"],
    ["python", "3.12.1", "3.12.15"],
    ["python", "3.7", "3.8.20"],
    ["python", "3.8.30", "3.8.20"],
    ["python", "2.8", "2.7.18"],
    ["yarn", "5", "4.19.0"],
  ])("the nearest to %s %s is %s", ([name, range, expected]) => {
    expect(chooseNearest(range, VERSIONS[name], RECIPES[name])).toBe(expected);
  });

  test.for([
    ["node", "lts", "2026-06-01", "24"],
    ["node", "lts", "2026-11-01", "26"],
    ["node", "latest", "2026-06-01", "26"],
    ["java", "lts", "2026-06-01", "25"],
    ["go", "latest", "2026-06-01", "1.26"],
    ["go", "lts", "2026-06-01", "1.26"],
    ["yarn", "latest", "2026-06-01", "4"],
  ])("%s %s on %s is the line %s", ([name, alias, date, expected]) => {
    expect(resolveAlias(alias, VERSIONS[name], RECIPES[name], new Date(date))).toBe(expected);
  });
});

test.for([
  [10, []],
  [11, ["oldest"]],
  [70, ["oldest", "older"]],
  [71, undefined],
])(
  "to fit %i more bytes, the least recently used go, and none that is in use: %j",
  ([neededBytes, paths]) => {
    const items = [
      { path: "older", bytes: 30, usedAt: 2 },
      { path: "in use", bytes: 30, usedAt: 3 },
      { path: "oldest", bytes: 30, usedAt: 1 },
    ];
    const chosen = chooseEvictions(items, { maxBytes: 100, neededBytes, inUseSince: 3 });
    expect(chosen?.map(({ path }) => path)).toEqual(paths);
  },
);

test("an installer's words are shown without paths, addresses, logins and markup", () => {
  const line =
    "status: 403 [https://me:secret@mirror.example/t/token/x] in /var/lib/coppice `<b>` key=secret";
  expect(describeFailure("it failed", line).reason).toBe("it failed (status: 403 … in … b …)");
});

/** A store in a home of its own. `hostEnv` is the installers'. */
async function setUp({ hostEnv = process.env, programs, ...more } = {}) {
  const [home, installs] = [folder(), []];
  const own = programs && folder(programs);
  const sandboxEnv = own ? { ...process.env, PATH: `${own}/bin:${process.env.PATH}` } : process.env;
  const sandbox = await openCountingSandbox(home, sandboxEnv, own && [own]);
  const root = join(home, "tools");
  const settings = { folder: root, install: true, maxBytes: 2 ** 32, ...more };
  const open = (changes, env = own ? sandboxEnv : hostEnv) =>
    openToolStore({ ...settings, onInstall: (what) => installs.push(what), ...changes }, sandbox, env);
  return { root, settings, sandbox, installs, open, store: open() };
}

const useMirror = ({ home }) => ({ PATH: process.env.PATH, HOME: home, PRIVATE_KEY: "of-the-app" });
const makeOld = (path) => utimesSync(path, new Date(2020, 0), new Date(2020, 0));

test("micromamba and npm each install a tool once, which a sandbox can use but not change", async () => {
  const context = await setUp();
  const { root, store, open, installs } = context;
  const tools = { just: "1.35.1", yarn: "1.22.21" };

  const [just, ...others] = await Promise.all(
    [store, store, open()].map((one) => one.provide("just", tools.just, NEVER)),
  );
  const lines = await runWith(
    context,
    tools,
    `just greet; yarn --version; touch ${just.folders[0]}/new 2>/dev/null || echo read-only; ls ${root}`,
    { justfile: "greet:\n  @echo hello\n" },
  );

  expect(lines).toEqual(["hello", "1.22.21", "read-only", "installed"]);
  expect(just).toMatchObject({ mismatch: "conda-forge does not have that version" });
  expect(others.map(({ path }) => path)).toEqual([just.path, just.path]);
  expect(installs).toEqual([`just ${just.version}`, "yarn 1.22.21"]);
  expect(readdirSync(just.path[0])).toEqual(["just"]);
  expect(readdirSync(join(root, "installer-cache/mamba/pkgs"))).toEqual(["cache"]);

  const withoutInstallers = open({}, { PATH: "" });
  const stored = await withoutInstallers.provide("just", just.version, NEVER);
  expect([stored.path, stored.mismatch]).toEqual([just.path, undefined]);
  expect(await withoutInstallers.provide("just", tools.just, NEVER)).toMatchObject({
    mismatch: just.mismatch,
  });
  expect(await withoutInstallers.provide("deno", "0.1", NEVER)).toEqual({
    reason: "the installer, micromamba, is missing",
    fix: "Put micromamba on the `PATH` of Coppice.",
  });
});

test("this machine's own program is asked once, and not at all for any version", async () => {
  const { root, store, sandbox } = await setUp({ install: false });
  expect(await store.provide("node", "*", NEVER)).toEqual({ version: "*", path: [], folders: [], env: {} });
  expect(sandbox.launches).toBe(0);

  const own = { version: process.versions.node, path: [], folders: [], env: {} };
  const wishes = [">=20", process.versions.node, "99", "lts"];
  const mismatched = { ...own, mismatch: "installs are turned off" };
  const tools = await Promise.all(wishes.map((version) => store.provide("node", version, NEVER)));
  expect(tools).toEqual([own, own, mismatched, mismatched]);
  expect(await store.provide("node", "--prefix=/ $(id)", NEVER)).toMatchObject({
    reason: "the version that it asks for cannot be read",
  });
  expect([sandbox.launches, existsSync(root)]).toEqual([1, false]);
});

test("a server is found off PATH, and its folder holds its own programs alone", async () => {
  const { store } = await setUp({ install: false });
  const [postgres, redis] = [
    await store.provide("postgres", "*", NEVER),
    await store.provide("redis", "*", NEVER),
  ];
  expect([postgres.version, redis.version]).toEqual([
    expect.stringMatching(/^\d+\.\d+$/),
    expect.stringMatching(/^\d+\.\d+\.\d+$/),
  ]);
  expect(readdirSync(postgres.path[0])).toEqual(
    expect.arrayContaining(["postgres", "initdb", "psql", "pg_ctl"]),
  );
  expect(readdirSync(redis.path[0])).toEqual(["redis-cli", "redis-server"]);
});

test("a program that does not start does not count, and corepack's shim only as the last choice", async () => {
  const { store } = await setUp({
    install: false,
    programs: {
      "bin/just": "#!/bin/sh\necho 'libfoo.so.1.2 is missing'; exit 127\n",
      "bin/pnpm": { link: join(process.execPath, "../../lib/node_modules/corepack/dist/pnpm.js") },
    },
  });
  expect(await store.provide("just", "1", NEVER)).toEqual({
    reason: "installs are turned off",
    fix: expect.stringContaining("`tools.install: true`"),
  });
  expect(await store.provide("pnpm", "9", NEVER)).toMatchObject({
    version: "from corepack",
    mismatch: "installs are turned off",
  });
});

test("the operator's mirror is used, with no secret and no install script, and one waiter's abort fails no other", async () => {
  const first = new AbortController();
  const mirror = await startMirror(["0.1.0", "99.1.0"], {
    beforeDownload: () => first.abort(new Error("stopped")),
  });
  const context = await setUp({ hostEnv: useMirror(mirror) });
  const { store, open, root } = context;

  const [aborted, other] = await Promise.allSettled([
    store.provide("pnpm", "99", first.signal),
    store.provide("pnpm", "99", NEVER),
  ]);

  expect([aborted.reason.message, other.value.version]).toEqual(["stopped", "99.1.0"]);
  const script = `pnpm; grep -rl ${mirror.url} ${root} || true`;
  expect(await runWith(context, { pnpm: "99" }, script)).toEqual(["99.1.0"]);
  expect(mirror.countDownloads()).toBe(1);
  expect(new Set(mirror.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set(["Bearer token-${PRIVATE_KEY}"]),
  );
  expect(readdirSync(root, { recursive: true }).filter((path) => path.includes("script-ran"))).toEqual([]);

  // Another process finds the installer's list too.
  const before = mirror.requests.length;
  expect(await open().provide("pnpm", "latest", NEVER)).toEqual({
    ...other.value,
    keep: expect.any(Function),
  });
  expect(await store.provide("pnpm", "99.2.0", NEVER)).toMatchObject({
    mismatch: "npm does not have that version",
  });
  expect(mirror.requests.length).toBe(before);
});

test("a failed install gives the nearest that is there, says why, and is not repeated at once", async () => {
  let isBroken = false;
  const mirror = await startMirror(["98.0.0", "99.0.0"], {
    beforeDownload: (response) => isBroken && response.writeHead(403).end("{}"),
  });
  // Here the mirror is in npm's global settings, and the store lies in a project that has settings of its own.
  writeFiles(mirror.home, { "etc/npmrc": { link: "../.npmrc" } });
  const hostEnv = { PATH: process.env.PATH, HOME: folder(), npm_config_prefix: mirror.home };
  const { root, store } = await setUp({ hostEnv });
  writeFiles(dirname(root), {
    "package.json": JSON.stringify({ workspaces: ["tools/**"] }),
    ".npmrc": `registry=${mirror.url}/of-the-project/`,
  });
  await store.provide("pnpm", "98", NEVER);
  isBroken = true;

  const tool = await store.provide("pnpm", "99", NEVER);

  expect(tool).toMatchObject({
    version: "98.0.0",
    mismatch: "npm could not install it (403 403 Forbidden - GET …)",
  });
  expect(listInstalled(root, "pnpm")).toEqual(["98.0.0"]);
  isBroken = false;
  expect(await store.provide("pnpm", "99", NEVER)).toMatchObject({ mismatch: tool.mismatch });

  const later = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 6 * 60_000);
  onTestFinished(() => later.mockRestore());
  await until(
    "the failure to be forgotten",
    async () => (await store.provide("pnpm", "99", NEVER)).version === "99.0.0",
  );
});

test("conda-forge is reached by the operator's mirror and proxy, and a refusal is told without address or login", async () => {
  const [mirror, proxy] = [await serve(), await serve((_request, response) => response.writeHead(403).end())];
  const HOME = folder({
    ".condarc": `channel_alias: ${mirror.url.replace("//", "//me:secret@")}\nchannels: [other]\n`,
  });
  const { store } = await setUp({ hostEnv: { PATH: process.env.PATH, HOME, http_proxy: proxy.url } });
  expect(await store.provide("deno", "0.1", NEVER)).toEqual({
    reason: "micromamba could not list its versions (Transfer finalized, status: 403 … 0 bytes)",
    fix: expect.stringContaining("`coppice doctor`"),
  });
  const channels = proxy.requests.map(({ url }) => url.split("/", 4).join("/"));
  expect(new Set(channels)).toEqual(new Set([`${mirror.url}/conda-forge`]));
});

test("a conda package runs no install script, and a sandbox does not see the mirror's login", async () => {
  const fn = "just-0.0.1-0.tar.bz2";
  const index = {
    name: "just",
    version: "0.0.1",
    build: "0",
    build_number: 0,
    depends: [],
    subdir: "noarch",
  };
  const cwd = folder({
    "info/index.json": JSON.stringify(index),
    "info/files": "bin/just\nbin/.just-post-link.sh\n",
    "bin/just": "#!/bin/sh\necho just 0.0.1\n",
    "bin/.just-post-link.sh": '#!/bin/sh\ntouch "$PREFIX/script-ran"\n',
  });
  const archive = execFileSync("tar", ["-cz", "info", "bin"], { cwd });
  const sha256 = createHash("sha256").update(archive).digest("hex");
  const packages = { [fn]: { ...index, sha256, size: archive.length } };
  const mirror = await serve(({ url }, response) => {
    if (url.endsWith("/repodata.json"))
      response.end(JSON.stringify({ packages: url.includes("noarch") ? packages : {} }));
    else response.writeHead(url.endsWith(fn) ? 200 : 404).end(url.endsWith(fn) ? archive : "");
  });
  const MAMBA_CHANNEL_ALIAS = `${mirror.url.replace("//", "//me:secret@")}/t/secret`;
  const context = await setUp({ hostEnv: { PATH: process.env.PATH, HOME: folder(), MAMBA_CHANNEL_ALIAS } });

  const script = `just; cd ${context.root}/installed/just/0.0.1; find . -name script-ran; grep -rl secret . || true`;
  expect(await runWith(context, { just: "0.0.1" }, script)).toEqual(["just 0.0.1"]);
});

test("an installer ends with its last waiter or its killed process, and the next starts afresh", async () => {
  let hangs = true;
  const mirror = await startMirror(["99.0.0"], { beforeDownload: () => hangs && new Promise(() => {}) });
  const context = await setUp({ hostEnv: useMirror(mirror) });
  const { root, settings, store } = context;
  const waiter = new AbortController();
  const waiting = store.provide("pnpm", "99", waiter.signal);
  await until("the download", () => mirror.countDownloads() === 1);
  waiter.abort(new Error("stopped"));
  await expect(waiting).rejects.toThrow("stopped");
  expect([listInstalled(root, "pnpm"), existsSync(join(root, "install.lock"))]).toEqual([[], false]);

  const script = `
    const { openToolStore } = await import(${JSON.stringify(new URL("../../dist/src/environment/tools/store.js", import.meta.url))});
    const store = openToolStore(${JSON.stringify(settings)}, { hasProgram: async () => false }, process.env);
    await store.provide("pnpm", "99", new AbortController().signal);`;
  const child = spawn(process.execPath, ["--input-type=module"], { env: useMirror(mirror) });
  onTestFinished(() => child.kill("SIGKILL"));
  child.stdin.end(script);
  await until("the second download", () => mirror.countDownloads() === 2);
  expect(listProcessesIn(root)).not.toEqual([]);

  child.kill("SIGKILL");
  await once(child, "exit");
  await until("the installer to end", () => listProcessesIn(root).length === 0);

  hangs = false;
  writeFiles(root, { "installed/pnpm/99.0.0/half": "" });
  makeOld(join(root, "install.lock"));
  expect(await runWith(context, { pnpm: "99" }, "pnpm")).toEqual(["99.0.0"]);
  expect(readdirSync(join(root, "installed/pnpm/99.0.0"))).toEqual(["bin", "prefix", "ready"]);
});

test("an install that has lost the lock is not used, and leaves the lock to its new holder", async () => {
  const beforeDownload = () => writeFiles(context.root, { "install.lock/holder": "another process" });
  const context = await setUp({ hostEnv: useMirror(await startMirror(["99.0.0"], { beforeDownload })) });
  await context.store.provide("pnpm", "99", NEVER);
  expect(readdirSync(join(context.root, "installed/pnpm/99.0.0"))).toEqual(["bin", "prefix"]);
  expect(readdirSync(join(context.root, "install.lock"))).toEqual(["holder"]);
});

test("a full store evicts what no run uses any more, and otherwise says that it is full", async () => {
  const mirror = await startMirror(["97.0.0", "98.0.0", "99.0.0"], { kilobytes: 1000 });
  const { root, store, open } = await setUp({ hostEnv: useMirror(mirror), maxBytes: 3000 * 1024 });
  writeFiles(store.templateFolder, { data: "x".repeat(500 * 1024) });
  const [kept, idle] = [await store.provide("pnpm", "97", NEVER), await store.provide("pnpm", "98", NEVER)];

  expect(await store.provide("pnpm", "99", NEVER)).toMatchObject({
    version: "98.0.0",
    mismatch: "the store of tools is full",
  });
  expect(listInstalled(root, "pnpm")).toEqual(["97.0.0", "98.0.0"]);

  for (const { folders } of [kept, idle]) makeOld(join(folders[0], "ready"));
  await kept.keep();
  expect(await open().provide("pnpm", "99", NEVER)).toMatchObject({ version: "99.0.0" });
  expect(listInstalled(root, "pnpm")).toEqual(["97.0.0", "99.0.0"]);

  // The templates alone fill this one, so nothing is downloaded.
  const downloads = mirror.countDownloads();
  const small = await open({ maxBytes: 400 * 1024 }).provide("pnpm", "98", NEVER);
  expect([small.mismatch, mirror.countDownloads()]).toEqual(["the store of tools is full", downloads]);
});

test("Node 22 prints no warning about the sandbox's proxy", async () => {
  const sandbox = await sandboxWith();
  const provider = { sandbox, store: openTestStore(sandbox) };
  const environment = await provideEnvironment(provider, { tools: { node: "22" } }, NEVER);
  const { log } = await sandbox.run(shell("node -p process.version", { environment, network: true }));
  expect(log).toMatch(/^v22\.[\d.]+\n$/);
});
