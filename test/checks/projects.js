import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as plain } from "vitest";
import { runAndCollect } from "../../src/checks/collect.ts";
import { openLocalCheckout } from "../../src/checks/local.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openLocalMirror } from "../../src/worktrees/local/mirror.ts";
import { Scratch } from "../../src/worktrees/scratch.ts";

const sandboxes = new Map();

function getSandbox(kind, mounts) {
  const key = [kind, ...mounts].join();
  if (!sandboxes.has(key)) sandboxes.set(key, openSandbox({ kind, allow: [], mounts, hidden: [] }));
  return sandboxes.get(key);
}

function importFile([path, file]) {
  if (file === null) return `D ${path}\n`;
  const text = file.symlink ?? file;
  const mode = file.symlink ? "120000" : text.startsWith("#!") ? "100755" : "100644";
  return `M ${mode} inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
}

/** Commits, and clean checkouts of them in the sandbox. */
export async function openProject(folder) {
  const scratch = new Scratch(folder);
  const local = await openLocalMirror(scratch);
  let count = 0;

  const project = {
    mirror: local.mirror,

    /** A file is its text, `null` when deleted, or `{symlink}`. Text that starts with `#!` is executable. */
    commit(files, parent) {
      const input = [
        `commit refs/heads/${++count}\nmark :1\ncommitter maintainer <maintainer@example.com> ${count} +0000\ndata 0\n`,
        parent ? `from ${parent}\n` : "",
        ...Object.entries(files).map(importFile),
        "\nget-mark :1\n",
      ].join("");
      const options = { cwd: local.mirror.git.directory, env: { PATH: process.env.PATH }, input };
      return execFileSync("git", ["-c", "core.fsync=none", "fast-import", "--quiet"], options)
        .toString()
        .trim();
    },

    /** `mounts` are folders of the host that the sandbox may read. The `bin` of each is on its PATH. */
    async open(commit, { setup, env = {}, mounts = [], kind = "bubblewrap", shell = ["sh", "-c"] } = {}) {
      const sandbox = await getSandbox(kind, mounts);
      const { signal } = new AbortController();
      const settings = { local, scratch, sandbox, shell, setup, time: 200_000, env: () => env, signal };
      return openLocalCheckout(settings, commit);
    },

    /** What src/checks needs to run `verify` here. `log` gets the purpose of each checkout. */
    settings(verify, { log = [], knownFlaky, reports, ...options } = {}) {
      const known = new Map();
      return {
        mirror: local.mirror,
        verify: [verify].flat(),
        knownFlaky,
        reports,
        cache: {
          get: async (tree) => known.get(tree),
          set: async (tree, runs) => void known.set(tree, runs),
        },
        openCheckout: (commit, purpose) => log.push(purpose) && project.open(commit, options),
      };
    },

    /** A checkout of new files. `collect` runs a command there with the hooks, and `run` without. */
    async checkOut(files, settings) {
      const checkout = await project.open(project.commit(files), settings);
      if ("command" in checkout) throw new Error(`The setup failed: ${checkout.log}`);
      return { ...checkout, collect: (command, options) => runAndCollect(checkout, command, options) };
    },
  };
  return project;
}

export const test = plain.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs.
  async project({}, use) {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "coppice-checks-")));
    await use(await openProject(folder));
    rmSync(folder, { recursive: true, force: true });
  },
});
