import { existsSync } from "node:fs";
import { expect } from "vitest";
import { inside, SAVE } from "./fixture.js";
import { fetchSources, test } from "./hosted.js";
import { LARGE, listScratch, fillSetupCache, setUp, makeSpare } from "./spare.js";

test("a spare has its submodules, LFS content and included files, and is used only where all of those are the same", async ({
  project,
  hosted,
}) => {
  const [app, lib] = [await hosted(), await hosted()];
  const base = await app.push(
    `git lfs install --local; git lfs track '*.bin'; echo content > a.bin
    printf '[submodule "lib"]\\npath = lib\\nurl = ../${lib.name}\\n' > .gitmodules`,
    { lib: await lib.push("echo library > file") },
  );
  const including = (...texts) => {
    const files = texts.map((text) => ({ path: ".env", content: Buffer.from(text), executable: false }));
    return fetchSources(project, app, { included: { files, secrets: [] } });
  };
  const sources = await including("secret\n");
  await fillSetupCache(project, base, LARGE, sources);
  const spare = await makeSpare(project, { base, sources, setup: LARGE });

  const later = await app.push("echo later > file");
  for (const [at, request] of [
    [base, { sources: await including() }],
    [base, { sources: await including("changed\n") }],
    [base, { setup: { ...LARGE, env: { MODE: "other" } } }],
    [base, { setup: undefined }],
    [later, {}],
  ]) {
    expect(spare.became(await project.open(at, { sources, setup: LARGE, ...request }))).toBe(false);
  }

  const worktree = await project.open(base, { sources, setup: LARGE });
  expect(spare.became(worktree)).toBe(true);
  const look = "cat a.bin lib/file .env; wc -c < large; git status --short; git submodule status | cut -c 1";
  expect(await inside(worktree, `${look}; echo end`)).toBe("content\nlibrary\nsecret\n11000000\n \nend");
  expect((await worktree.save(SAVE)).work.files).toBe(base);
});

test("the number of spares is capped, and idle ones are dropped", async ({ start }) => {
  const project = await start({ spares: { maxRepos: 1 } });
  const base = await project.commit({ a: "1" });
  await fillSetupCache(project, base, LARGE);
  const first = await makeSpare(project, { base, setup: LARGE });

  await (await project.worktrees.mirror(8)).fetch(project.remote, "refs/heads/trunk");
  const checkout = await project.worktrees.checkout(8, base);
  await setUp(checkout, LARGE, base).finally(() => checkout.remove());
  const second = await makeSpare(project, { repo: 8, base, setup: LARGE });
  expect([first, second].map(({ folder }) => existsSync(folder))).toEqual([false, true]);
  project.spares.idle = 1;
  await expect.poll(() => listScratch(project)).toEqual([]);
});
