import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as plain } from "vitest";
import { openMirror } from "../../src/worktrees/mirror/mirror.ts";

export const author = { name: "coppice[bot]", email: "bot@example.com" };
export const lines = (...all) => all.map((line) => `${line}\n`).join("");

/** Twenty numbered lines, with some replaced. */
export const page = (changes = {}) =>
  lines(...Array.from({ length: 20 }, (_, index) => changes[index] ?? `line ${index}`));

export function memoryCache() {
  const kept = new Map();
  return {
    kept,
    get: async (tree) => kept.get(tree),
    set: async (tree, outcome) => void kept.set(tree, outcome),
  };
}

/** A file is its text in latin1, `null` when deleted, or `{symlink}` or `{submodule}`. */
export function fileCommand([path, file]) {
  const name = `"${path.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  if (file === null) return `D ${name}\n`;
  if (file.submodule) return `M 160000 ${file.submodule} ${name}\n`;
  const text = file.symlink ?? file;
  return `M ${file.symlink ? "120000" : "100644"} inline ${name}\ndata ${text.length}\n${text}\n`;
}

async function openRepository(directory) {
  // Neither waiting for the disk nor unpacking in a second process changes a result.
  const fast = { GIT_CONFIG_PARAMETERS: "'core.fsync=none' 'fastimport.unpackLimit=0'" };
  const mirror = await openMirror(directory, fast);
  const env = { ...fast, PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (args, input) => execFileSync("git", args, { cwd: directory, env, input }).toString("latin1");
  const blobs = new Map();
  const readBlob = (id) => blobs.get(id) ?? blobs.set(id, git(["cat-file", "blob", id])).get(id);
  let count = 0;
  return {
    mirror,
    /** Commits changes on top of one parent, several or none. */
    commit(parents, files) {
      const links = [parents].flat().map((id, index) => `${index === 0 ? "from" : "merge"} ${id}\n`);
      const stream = [
        `commit refs/heads/${++count}\nmark :1\ncommitter maintainer <maintainer@example.com> ${count} +0000\ndata 0\n`,
        ...links,
        ...Object.entries(files).map(fileCommand),
        "\nget-mark :1\n",
      ];
      return git(["fast-import", "--quiet"], Buffer.from(stream.join(""), "latin1")).trim();
    },
    files(commit) {
      const paths = git(["ls-tree", "-r", "-z", commit]).split("\0").slice(0, -1);
      return Object.fromEntries(
        paths.map((line) => {
          const [, type, id, path] = /^\d+ (\w+) (\w+)\t(.*)$/s.exec(line);
          return [path, type === "blob" ? readBlob(id) : { submodule: id }];
        }),
      );
    },
    parents: (commit) =>
      git(["rev-parse", `${commit}^@`])
        .trim()
        .split("\n"),
    /** A branch is a commit, or `{commit, on}`. */
    batch: (base, branches) => ({
      mirror,
      author,
      base: { name: "main", commit: base },
      branches: Object.entries(branches).map(([name, at]) =>
        at.on ? { name, ...at } : { name, commit: at },
      ),
    }),
  };
}

export const test = plain.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs
  async repo({}, use) {
    const directory = mkdtempSync(join(tmpdir(), "coppice-merge-"));
    await use(await openRepository(directory));
    rmSync(directory, { recursive: true });
  },
});

/** The pairs of commits that git is given to merge in this mirror from now on. */
export function watchMerges({ git }) {
  const merges = [];
  const run = git.run.bind(git);
  git.run = (args, call) => {
    if (args[0] === "merge-tree") merges.push(...call.input.trimEnd().split("\n"));
    return run(args, call);
  };
  return merges;
}
