import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assert } from "vitest";
import { cacheInMemory, openLocalCheckout } from "../../src/checks/local.ts";
import { createLocker } from "../../src/checks/locker.ts";
import { openLocalMirror } from "../../src/worktrees/local/mirror.ts";
import { findRepository } from "../../src/worktrees/local/repository.ts";
import { Scratch } from "../../src/worktrees/scratch.ts";
import { repositoryAt } from "../cli/fixtures.js";
import { folder, makeMounts } from "../sandbox/fixtures.js";
import { PACKAGES } from "./registry.js";

/** Locks `path` again among these files, in the sandbox. `text` is absent if that is declined, and `log` says why. */
export async function lockAgain({ sandbox, environment, redact }, files, path, sides) {
  const repo = repositoryAt(folder());
  repo.git("init");
  repo.commit({ ...files, [path]: sides.older });
  const [commit, tree] = repo.git("rev-parse", "HEAD", "HEAD^{tree}").split("\n");
  const scratch = new Scratch(folder());
  const local = await openLocalMirror(scratch, await findRepository(repo.folder));
  const { signal } = new AbortController();
  const settings = { local, scratch, sandbox, environment, redact, signal, time: 200_000, env: () => ({}) };
  const log = [];
  const locker = createLocker({
    mirror: local.mirror,
    openCheckout: (one) => openLocalCheckout(settings, one),
    cache: cacheInMemory(),
    log: (line) => log.push(line),
  });
  const versions = Object.fromEntries(Object.entries(sides).map(([side, text]) => [side, Buffer.from(text)]));
  const locked = await locker.lock({ tree, commit, lockfiles: [{ path, ...versions }] });
  return { text: locked?.get(path).toString(), log: log.join("\n") };
}

/**
 * Two branches each add a dependency, and `bumped` also moves the indirect dependency `money` to 1.1.0. Then every
 * package gets a release that nobody has locked. `wanted` is what the tool locked for both changes before that.
 */
export async function lockBranches({ sandbox, environment }, registry, { path, manifest, command }) {
  async function lock(...added) {
    const mounts = makeMounts(manifest(["basket", ...added, "still"], registry));
    const launch = { command: ["sh", "-c", command], mounts, limits: { time: 200_000 } };
    const { ending, log } = await sandbox.run({ ...launch, environment, network: true });
    assert.strictEqual(ending.code, 0, log);
    return readFileSync(join(mounts.cwd.source, path), "utf8");
  }
  const [ancestor, plain] = await Promise.all([lock(), lock("photos")]);
  registry.publish(["money"], "1.1.0");
  const [bumped, wanted] = await Promise.all([lock("prices"), lock("photos", "prices")]);
  registry.publish(PACKAGES, "1.2.0");
  return {
    ancestor,
    plain,
    bumped,
    wanted,
    files: manifest(["basket", "photos", "prices", "still"], registry),
  };
}

const json = (value) => `${JSON.stringify(value, undefined, 2)}\n`;

export const packageJson = (names, more) =>
  json({
    name: "shop",
    version: "1.0.0",
    ...more,
    dependencies: Object.fromEntries(names.map((name) => [name, "^1.0.0"])),
  });

/** The dependencies are those of a member. */
export const workspace = (names) => ({
  "package.json": json({ name: "top", private: true, workspaces: ["packages/*"] }),
  "packages/shop/package.json": packageJson(names),
});
