import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { computeSetupKey } from "../../src/worktrees/setup/cache-key.ts";
import { unchanged, FINISH, inside, KINDS, LIMITS, REPO, test } from "./fixture.js";

const INSTALL = "npm install --offline --no-audit";
const STAMP = `node -p "crypto.randomUUID()" > stamp; cp stamp ~/stamp`;

function setUp(checkout, command, base, signal = new AbortController().signal) {
  return checkout.setUp({ command, base, limits: LIMITS, signal });
}

async function inCheckout(project, commit, command, base = commit) {
  const checkout = await project.worktrees.checkout(REPO, commit);
  return setUp(checkout, command, base).finally(() => checkout.remove());
}

test("threads that start at once run setup once, and each saves only its own change", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const stamps = await Promise.all(
    Array.from({ length: 6 }, async (_, number) => {
      const worktree = await project.open(base, { thread: `${number}-a`, branch: `coppice/${number}-a` });
      expect(await setUp(worktree, STAMP, base)).toEqual({ kind: "copied" });
      const stamp = await inside(worktree, `cmp stamp ~/stamp; cat stamp; echo own > stamp; touch ${number}`);
      const { work } = await worktree.save(FINISH);
      expect(await project.changed(base, work.head)).toEqual([`added ${number}`]);
      await project.worktrees.remove(REPO, `${number}-a`);
      return stamp;
    }),
  );
  expect(new Set(stamps).size).toBe(1);
  expect(project.timesRun(STAMP)).toBe(1);
  expect(readdirSync(join(project.directory, "scratch"))).toEqual([]);
});

test.for(KINDS)(
  "with the sandbox %s, an install is copied until a manifest changes",
  async (kind, { start }) => {
    const project = await start({ kind });
    const base = await project.commit({ "package.json": '{"name":"one"}', "index.js": "1" });
    const worktree = await project.open(await project.commit({ "index.js": "2" }));
    expect(await setUp(worktree, INSTALL, base)).toEqual({ kind: "copied" });
    expect(await inside(worktree, "cat package-lock.json")).toContain('"one"');

    const renamed = await project.commit({ "package.json": '{"name":"two"}' });
    const moved = await project.open(renamed, { token: worktree.token });
    expect(moved).toMatchObject({ reused: true, needsSetUp: true });
    expect(await setUp(moved, INSTALL, base)).toMatchObject({
      kind: "ran",
      finished: { ending: { code: 0 } },
    });
    expect(await inside(moved, "cat package-lock.json")).toContain('"two"');
    expect(await inCheckout(project, renamed, INSTALL, base)).toMatchObject({ kind: "ran" });
    expect(readdirSync(join(project.directory, "cache"))).toHaveLength(1);
  },
);

test("a copy does not hide source that breaks a lifecycle script", async ({ project }) => {
  const manifest = JSON.stringify({ scripts: { prepare: "node index.js" } });
  const base = await project.commit({ "package.json": manifest, "index.js": "1" });
  expect(await inCheckout(project, base, INSTALL)).toEqual({ kind: "copied" });
  const broken = await project.commit({ "index.js": "(" });
  expect((await inCheckout(project, broken, INSTALL, base)).finished.log).toContain("SyntaxError");
});

const NEEDS = { dependencies: { a: "^1.0.0" } };

test.for([
  [true, "npm ci", { ...NEEDS, main: "./index.js" }, { "package-lock.json": '{"packages":{}}' }],
  [false, "npm ci", NEEDS, { "package-lock.json": '{"lockfileVersion":1}' }],
  [false, "npm install", NEEDS, {}],
  [
    false,
    "yarn install --frozen-lockfile",
    NEEDS,
    { "yarn.lock": "", "package-lock.json": '{"packages":{}}' },
  ],
  [true, "pnpm install --frozen-lockfile --ignore-scripts", NEEDS, { "pnpm-lock.yaml": "" }],
  [
    true,
    "npm ci",
    {},
    { "package-lock.json": '{"packages":{"node_modules/esbuild":{"hasInstallScript":true}}}' },
  ],
  [false, "npm ci", {}, { "package-lock.json": '{"packages":{"node_modules/a":{"hasInstallScript":true}}}' }],
  [false, "npm ci && npm run build", {}, {}],
  [false, "npm ci --prefix=web", {}, {}],
  [false, "npm ci", { devDependencies: { a: "file:a" } }, {}],
  [false, "yarn", { workspaces: ["a"] }, {}],
  [false, "pnpm install", {}, { "pnpm-workspace.yaml": "" }],
  [false, "npm ci", {}, { "package.json": "{" }],
])(
  "an edit of the source keeps the cache key (%s) for %s with %j and %j",
  async ([same, command, manifest, files], { project }) => {
    const resources = { repo: REPO, mirror: project.mirror, sandbox: { confined: true } };
    const base = await project.commit({ "package.json": JSON.stringify(manifest), ...files });
    const edited = await project.commit({ "index.js": "1" });
    const keyAt = (commit) => computeSetupKey(resources, commit, { command });
    expect((await keyAt(base)) === (await keyAt(edited))).toBe(same);
  },
);

test("without a sandbox, any other command runs in each checkout", async ({ start }) => {
  const project = await start({ kind: "none" });
  const base = await project.commit({ a: "1" });
  expect(await inCheckout(project, base, "true")).toMatchObject({ kind: "ran" });
  expect(readdirSync(project.directory)).not.toContain("cache");
});

test("a setup that makes no file is cached too", async ({ project }) => {
  expect(await inCheckout(project, await project.commit({}), "true")).toEqual({ kind: "copied" });
});

test("what setup changes and makes is not the agent's work", async ({ project }) => {
  const base = await project.commit({ a: "1\n", b: "1\n", draft: "1\n" });
  const first = await project.open(base);
  await inside(first, "echo 2 > draft; touch new");
  const drafted = (await first.save({ clean: unchanged })).work;
  const worktree = await project.open(drafted);
  const command = `echo setup | tee a draft; rm b; mkdir few many; touch 'few/[x] *'; cd many; touch $(seq 150)`;
  expect(await setUp(worktree, command, base)).toMatchObject({ kind: "ran" });
  expect(await inside(worktree, "cat a b draft; ls many | wc -l")).toBe("1\n1\n2\n150");

  const again = await project.open(drafted, {
    token: worktree.token,
  });
  await inside(again, "touch few/mine; git add -A");
  const { work } = await again.save(FINISH);
  expect(await project.changed(base, work.head)).toEqual(["modified draft", "added few/mine", "added new"]);
});

test("a failed setup is not cached, and is due again", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const command = "echo no registry; exit 3";
  const failed = { kind: "ran", finished: { ending: { kind: "exit", code: 3 }, log: "no registry\n" } };
  const worktree = await project.open(base);
  expect(await setUp(worktree, command, base)).toMatchObject(failed);
  expect(await inCheckout(project, base, command)).toMatchObject(failed);
  expect(project.timesRun(command)).toBe(2);
  expect(await project.open(base, { token: worktree.token })).toMatchObject({
    reused: true,
    needsSetUp: true,
  });
});

test("stopping the thread that fills the cache does not stop one that waits for it", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const command = "tail -f /dev/null";
  const threads = await Promise.all(["1-a", "2-a"].map((thread) => project.open(base, { thread })));
  const stops = [new AbortController(), new AbortController()];
  const stopped = { kind: "ran", finished: { ending: { kind: "stopped" } } };

  const filling = setUp(threads[0], command, base, stops[0].signal);
  await expect.poll(() => project.timesRun(command)).toBe(1);
  const waiting = setUp(threads[1], command, base, stops[1].signal);
  stops[0].abort();
  expect(await filling).toMatchObject(stopped);
  await expect.poll(() => project.timesRun(command)).toBe(2);
  stops[1].abort();
  expect(await waiting).toMatchObject(stopped);
});

test("the cache drops what was used longest ago, and what can never fit", async ({ start }) => {
  const project = await start({ cacheLimit: 250_000 });
  const base = await project.commit({ a: "1" });
  const [one, two, three] = ["one", "two", "three"].map((name) => `head -c 90000 /dev/zero > ${name}`);
  const huge = "head -c 300000 /dev/zero > huge";
  for (const command of [one, two, one, three, huge, one, three]) {
    expect(await inCheckout(project, base, command)).toEqual({ kind: "copied" });
  }
  expect([one, two, three].map(project.timesRun)).toEqual([1, 1, 1]);
  expect(readdirSync(join(project.directory, "cache"))).toHaveLength(2);
});

test("a worktree that was left before its setup began still needs it", async ({ project }) => {
  const base = await project.commit({ a: "1\n" });
  const setup = { command: "touch built" };
  const { token } = await project.open(base, { setup });
  expect(await project.open(base, { token, setup })).toMatchObject({ reused: true, needsSetUp: true });
});
