import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openWorktrees } from "../../src/worktrees/open.ts";
import { writeFiles } from "../support/files.js";

export const REPO = 7;
export const BOT = { name: "coppice[bot]", email: "bot@example.com" };
export const LIMITS = { time: 60_000 };
export const KINDS = ["bubblewrap", "none"];
export const unchanged = (message) => message;

/** Saves the process that git starts after each commit. */
const NO_MAINTENANCE = { GIT_CONFIG_PARAMETERS: "'maintenance.auto=false'" };

export const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  ...NO_MAINTENANCE,
  GIT_AUTHOR_NAME: "maintainer",
  GIT_AUTHOR_EMAIL: "maintainer@example.com",
  GIT_COMMITTER_NAME: "maintainer",
  GIT_COMMITTER_EMAIL: "maintainer@example.com",
};

export function shell(cwd, script) {
  return execFileSync("sh", ["-ec", script], { cwd, env: ENV, stdio: "pipe" }).toString().trimEnd();
}

/** Runs a script as an agent would, and fails the test if the script fails. */
export async function inside(checkout, script) {
  const finished = await checkout.run(
    `set -e\n${script}`,
    LIMITS,
    new AbortController().signal,
    NO_MAINTENANCE,
  );
  if (finished.ending.code !== 0) throw new Error(`${script}\n${finished.log}`);
  return finished.stdout.trimEnd();
}

const sandboxes = {};

/** Shared, because opening a sandbox starts processes. */
function openSharedSandbox(kind, mounts) {
  return (sandboxes[[kind, ...mounts].join(":")] ??= openSandbox(
    { kind, allow: [], mounts, hidden: [] },
    { PATH: process.env.PATH },
  ));
}

/** A maintainer's repository on the branch `trunk`, and a worker that mirrors it. */
async function openProject(
  root,
  { kind = "bubblewrap", cacheLimit = 2 ** 30, worker = "worker", lfs, spares: own, mounts = [] } = {},
) {
  const origin = join(root, "origin");
  if (!existsSync(origin))
    shell(root, "git init -q --object-format=sha1 --template= --initial-branch=trunk origin");
  const directory = join(root, worker);
  const sandbox = await openSharedSandbox(kind, mounts);

  // Only the repository's commands ask for a network. None here uses it, so the proxy is not started.
  const commands = [];
  const scripts = [];
  const counting = {
    ...sandbox,
    start: (launch) => scripts.push(launch.command) && sandbox.start(launch),
    run(launch) {
      if (launch.network) commands.push(launch.command.at(-1));
      return sandbox.run({ ...launch, network: false });
    },
  };
  const logged = [];
  const note = (fields, text) => logged.push({ ...fields, text });
  const spares = { maxRepos: 3, idle: 3600_000, minFreeBytes: 0, log: { info: note, warn: note }, ...own };
  const worktrees = await openWorktrees({
    directory,
    sandbox: counting,
    cacheLimit,
    files: join(root, "files"),
    lfs: { checkout: 2 ** 30, cache: 2 ** 30, ...lfs },
    spares,
  });
  const mirror = await worktrees.mirror(REPO);
  const remote = { url: origin, withToken: (send) => send("unused") };

  return {
    root,
    origin,
    directory,
    worktrees,
    mirror,
    remote,
    scripts,
    logged,
    spares,
    timesRun: (command) => commands.filter((one) => one === command).length,
    inMirror: (script) => shell(join(directory, "repos", String(REPO), "mirror.git"), script),
    /** Commits files on the origin's current branch, after `script`, and fetches the commit. */
    commit(files, script = "") {
      writeFiles(origin, files);
      const commit = `git add -A; git commit -q --allow-empty -m "Change by hand"`;
      const printed = shell(origin, `${script}\n${commit}; read -r _ ref < .git/HEAD; echo; echo "$ref"`);
      return mirror.fetch(remote, printed.split("\n").at(-1));
    },
    open(at, request = {}) {
      const work = typeof at === "string" ? { head: at, files: at } : at;
      return worktrees.open({
        repo: REPO,
        thread: "12-a",
        branch: "coppice/12-a",
        work,
        author: BOT,
        ...request,
      });
    },
    /** What a checkout is given of the origin as it is now. */
    async sources() {
      const trusted = await mirror.fetch(remote, "refs/heads/trunk");
      const branches = new Map([["trunk", trusted]]);
      const refs = { defaultBranch: "trunk", base: "trunk", branches, tags: await mirror.fetchTags(remote) };
      return { trusted, remote, refs, allow: [], included: { files: [], secrets: [] } };
    },
    async changed(from, to) {
      return (await mirror.changes(from, to)).map(({ status, path }) => `${status} ${path}`);
    },
  };
}

/** Gives `use` a function that opens projects in one temporary folder, as a copy of `template` if there is one. */
export async function withProjects(use, template, folder = tmpdir()) {
  const root = realpathSync(mkdtempSync(join(folder, "coppice-worktrees-")));
  if (template) cpSync(template, root, { recursive: true });
  await use((options) => openProject(root, options));
  shell(root, `rm -rf "${root}" 2>/dev/null || { chmod -R u+rwx .; rm -rf "${root}"; }`);
}

export const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs
  start: ({}, use) => withProjects(use),
  async project({ start }, use) {
    await use(await start());
  },
});

export const SAVE = { message: "Work", clean: unchanged };

export const FINISH = { ...SAVE, message: "Finish" };
