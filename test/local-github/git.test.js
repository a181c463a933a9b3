// The local GitHub reads and writes some of git's files itself. These tests compare the results with git's own.
import { expect } from "vitest";
import { test } from "./fixtures.js";

const lines = (output) => output.split("\n").filter(Boolean);
const manyFiles = Object.fromEntries(
  Array.from({ length: 120 }, (_, index) => [`bulk/${index}`, `${index}`]),
);

test.for([
  ["loose", {}],
  ["packed", manyFiles],
])("history and files are as git says, when objects are %s", async ([, extra], { as, shop }) => {
  await shop.commit({ "docs/deep/a b.txt": "größe\n", ...extra });
  await shop.git("checkout", "-b", "side");
  await shop.commit({ "side.txt": "1\n" });
  await shop.git("checkout", "-b", "merged", "trunk");
  await shop.commit({ "merged.txt": "1\n" });
  await shop.git("merge", "--no-edit", "side");
  await shop.git("tag", "--annotate", "--message", "One", "side", "trunk");
  for (const ref of ["merged", "trunk", "heads/side", "tags/side"]) await shop.git("push", "origin", ref);

  // `side` alone is the tag.
  const names = ["merged", "heads/side", "side", shop.first];
  for (const range of names.flatMap((base) => names.map((head) => [base, head]))) {
    const { commits, merge_base_commit } = await as.coppice(`GET compare/${range.join("...")}`);
    const ahead = await shop.git("rev-list", "--topo-order", "--reverse", range.join(".."));
    expect([commits.map(({ sha }) => sha), merge_base_commit.sha]).toEqual([
      lines(ahead),
      await shop.git("merge-base", ...range),
    ]);
  }
  expect(await as.coppice("GET contents/docs/deep/a%20b.txt?ref=merged")).toMatchObject({
    sha: await shop.git("rev-parse", "merged:docs/deep/a b.txt"),
    size: 8,
    content: `${Buffer.from("größe\n").toString("base64")}\n`,
  });
  for (const path of ["docs/a", "list.txt/a"])
    expect(await as.coppice.status(`GET contents/${path}`)).toBe(404);
});

test("git accepts the commits and refs that the API makes", async ({ as, shop }) => {
  for (const [index, method] of ["merge", "squash", "rebase"].entries()) {
    await shop.propose(method, { [method]: "1\n" });
    await as.coppice(`PUT pulls/${index + 1}/merge`, { merge_method: method });
  }
  await as.coppice("PUT contents/docs/new.txt", { message: "Größe", content: "YQ==" });
  await as.coppice("POST git/refs", { ref: "refs/heads/a/b", sha: shop.first });
  await as.coppice("DELETE git/refs/heads/a/b");
  await as.coppice("POST git/refs", { ref: "refs/heads/a", sha: shop.first });

  await shop.git("-c", "fetch.fsckObjects=true", "fetch", "origin");
  expect(await shop.git("rev-parse", "origin/a")).toBe(shop.first);
  expect(lines(await shop.git("ls-tree", "-r", "--name-only", "origin/trunk"))).toEqual([
    "docs/new.txt",
    "list.txt",
    "merge",
    "rebase",
    "squash",
  ]);
  const authored = (ref) => shop.git("log", "-1", "--format=%an %aI %s", ref, "--");
  expect(await authored("origin/trunk^")).toBe(await authored("rebase"));
  expect(await authored("origin/trunk")).toMatch(/^coppice\[bot\] \S+ Größe$/);
});

test("a push is refused where git would refuse it", async ({ github, shop }) => {
  await shop.git("push", "origin", "HEAD:refs/heads/a/b");
  await expect(shop.git("push", "origin", "HEAD:refs/heads/a")).rejects.toThrow("remote rejected");
  await expect(shop.git("push", "origin", "HEAD:refs/pull/1/head")).rejects.toThrow("hidden ref");

  // Another push moves the branch after this one has read where it is.
  const [mine, theirs] = [await shop.commit({ mine: "" }), await shop.commit({ theirs: "" })];
  const remove = github.intercept(async ({ path }, next) => {
    if (!path.endsWith("/git-receive-pack")) return next();
    remove();
    await shop.git("push", "origin", `${theirs}:trunk`);
    return next();
  });
  await expect(shop.git("push", "origin", `${mine}:trunk`)).rejects.toThrow("remote rejected");
  expect(await shop.git("ls-remote", "origin", "trunk")).toContain(theirs);
});
