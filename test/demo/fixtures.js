import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { test as base } from "vitest";
import { stringify } from "yaml";
import { PATH, runCoppice } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";

/** An agent that runs the line of its task that begins with `$ `. */
const SHELL_AGENT = { type: "command", command: ["sh", "-c", "sed -n 's/^\\$ //p' | head -n 1 | sh -e"] };

export function fingerprint(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name)).toSorted();
  return paths.map((path) => `${path} ${createHash("sha1").update(readFileSync(path)).digest("hex")}`);
}

/** The command lines of the processes that work in a folder, even one that has been removed. */
function listProcesses(folder) {
  const script =
    'for p in /proc/[0-9]*; do case $(readlink $p/cwd) in "$0"*) cat $p/cmdline; echo;; esac; done';
  const output = execFileSync("sh", ["-c", `${script} 2>/dev/null; true`, folder], { env: { PATH } });
  return output.toString().split("\n").filter(Boolean);
}

function createUser(folder) {
  const [temporary, home, cwd] = ["tmp", "user", "cwd"].map((name) => join(folder, name));
  for (const path of [temporary, home, cwd]) mkdirSync(path);
  const env = { HOME: home, TMPDIR: temporary };
  const started = [];

  const user = {
    folder,
    home,
    cwd,
    env,
    started,

    run(args, variables = {}) {
      const running = runCoppice(args, { env: { ...env, ...variables }, cwd });
      started.push(running);
      /** What it printed, as one line, so that where it wrapped does not matter. */
      running.said = () => running.lines.join(" ").replaceAll(/[\s│]+/g, " ");
      return running;
    },

    configure: (server = {}) =>
      writeFiles(home, {
        ".local/share/coppice/server.yml": stringify({
          concurrency: 6,
          harnesses: { mine: SHELL_AGENT },
          ...server,
        }),
      }),

    /** A PATH with only what Coppice cannot do without: no bwrap, and no agent. */
    barePath() {
      const bin = join(folder, "bin");
      mkdirSync(bin);
      for (const name of ["git", "redis-server", "valkey-server", "cp", "rm", "du", "chmod"]) {
        const found = PATH.split(":")
          .map((place) => join(place, name))
          .find((path) => existsSync(path));
        if (found) symlinkSync(found, join(bin, name));
      }
      return bin;
    },

    shell: (where, command) =>
      execFileSync("sh", ["-ec", command], { cwd: where, env: { PATH, ...env }, stdio: "pipe" })
        .toString()
        .trim(),

    /** A repository with two commits, whose check fails when there is a file `broken`. */
    repository({ name = "project", branch = "main", config = "verify: test ! -e broken\n" } = {}) {
      const path = join(folder, name);
      writeFiles(path, {
        "notes.txt": "old\n",
        "docs/guide.md": "A guide.\n",
        ".github/coppice.yml": config,
      });
      user.shell(
        path,
        `git init --object-format=sha1 -qb '${branch}'; git config user.name maintainer; git config user.email maintainer@example.com
         git commit -qm First --allow-empty; git add -A; git commit -qm Second`,
      );
      return path;
    },

    leftBehind: () => ({ files: readdirSync(temporary), processes: listProcesses(temporary) }),
  };
  return user;
}

export const NOTHING = { files: [], processes: [] };

/** `user` has an empty home and a temporary folder of their own, short enough for the demo to use it. */
export const test = base.extend({
  async user({ onTestFailed }, use) {
    const user = createUser(await mkdtemp("/tmp/demo-test-"));
    onTestFailed(() => {
      for (const { lines, stderr } of user.started) console.error([...lines, stderr].join("\n"));
    });
    await use(user);
    await Promise.all(user.started.map((running) => running.stop()));
    await rm(user.folder, { recursive: true, force: true });
  },
});
