import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { unchanged, inside, LIMITS, REPO, test } from "./fixture.js";

const sourcesAt = async ({ worktrees, remote }, trusted) => ({
  trusted,
  remote,
  included: await worktrees.readIncluded({ repo: REPO, trusted, owner: "me", name: "shop" }),
});

test("an LFS file too large for the filter to hold is saved whole", async ({ project }) => {
  const base = await project.commit({ ".gitattributes": "*.bin filter=lfs -text\n" });
  const sources = await sourcesAt(project, base);
  const worktree = await project.open(base, { sources });
  const sum = await inside(
    worktree,
    "{ head -c 34000000 /dev/zero; echo end; } > big.bin; sha256sum < big.bin",
  );
  const { work } = await worktree.save({ message: "Work", clean: unchanged });
  expect(await project.mirror.read(work.head, "big.bin")).toContain(`${sum.slice(0, 64)}\nsize 34000004\n`);
  expect(
    await inside(await project.worktrees.checkout(REPO, work.head, sources), "sha256sum < big.bin"),
  ).toBe(sum);
});

test("the operator's included file stays out of the setup cache when a commit has its own file there", async ({
  project,
}) => {
  const base = await project.commit({ "package.json": "{}", ".worktreeinclude": ".env\n" });
  mkdirSync(join(project.root, "files/me/shop"), { recursive: true });
  writeFileSync(join(project.root, "files/me/shop/.env"), "the operator's\n");
  const sources = await sourcesAt(project, base);
  const own = await project.worktrees.checkout(REPO, await project.commit({ ".env": "theirs\n" }), sources);
  const setup = {
    command: "npm install --offline --no-audit",
    base,
    limits: LIMITS,
    signal: new AbortController().signal,
  };
  expect(await own.setUp(setup)).toEqual({ kind: "copied" });
  expect(await inside(own, "cat .env")).toBe("theirs");
});
