import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import { RELEASED_PERMISSIONS } from "../support/released-app.js";
import { test } from "./fixtures.js";

const base64 = (text) => Buffer.from(text).toString("base64");

test("the first branch pushed is the default, and a token works as the user name", async ({ as, shop }) => {
  expect((await as.coppice("GET")).default_branch).toBe("trunk");
  const url = shop.repo.clone_url.replace("://", `://${as.maintainer.token}:@`);
  await shop.git("push", url, "HEAD:next");
  await as.maintainer("PATCH", { default_branch: "next" });
  expect(await shop.git("ls-remote", "--symref", shop.repo.clone_url, "HEAD")).toContain("refs/heads/next");
  expect((await as.coppice("GET branches")).map(({ name }) => name)).toEqual(["next", "trunk"]);
});

test("an empty repository says so, until a file is written", async ({ as }) => {
  await as.maintainer("POST /user/repos", { name: "empty" });
  const empty = "/repos/maintainer/empty";
  await expect(as.coppice(`GET ${empty}/contents/a.txt`)).rejects.toThrow(/404.*This repository is empty/);
  expect(await as.coppice.status(`GET ${empty}/git/ref/heads/main`)).toBe(409);
  expect(await as.coppice.status(`GET ${empty}/branches/main`)).toBe(404);
  await as.maintainer(`PUT ${empty}/contents/a.txt`, { message: "Start", content: base64("a") });
  expect(await as.coppice(`GET ${empty}/commits`)).toMatchObject([{ author: { login: "maintainer" } }]);
  expect(await as.maintainer.status("POST /user/repos", { name: "Empty" })).toBe(422);
});

test("contents are read at a ref, and changed only by one who has seen them", async ({ as, shop }) => {
  const write = { message: "Configure", content: base64("label: é\n") };
  const { content } = await as.maintainer("PUT contents/.github/coppice.yml", write);
  const file = await as.coppice("GET contents/.github%2Fcoppice.yml");
  expect(Buffer.from(file.content, "base64").toString()).toBe("label: é\n");
  const raw = await as.coppice.call("GET contents/list.txt", undefined, {
    Accept: "application/vnd.github.raw",
  });
  expect(raw.data).toBe("apples\nbread\ncheese\n");
  expect(await as.coppice.status(`GET contents/.github/coppice.yml?ref=${shop.first}`)).toBe(404);
  for (const root of ["contents", "contents/"]) {
    expect(await as.coppice(`GET ${root}`)).toMatchObject([
      { name: ".github", type: "dir" },
      { type: "file" },
    ]);
  }
  expect(await as.coppice("GET contents/.github")).toMatchObject([{ path: ".github/coppice.yml" }]);

  const again = (sha) => as.maintainer.status("PUT contents/.github/coppice.yml", { ...write, sha });
  expect([await again(), await again(shop.first), await again(content.sha)]).toEqual([422, 409, 200]);
});

test("a renamed repository answers at its old name", async ({ as, shop }) => {
  await as.maintainer("PATCH", { name: "store" });
  expect((await as.coppice("GET")).full_name).toBe("maintainer/store");
  expect((await as.coppice("POST issues", { title: "Moved" })).url).toContain("/maintainer/store/");
  await shop.push({ "new.txt": "new" });
});

test("refs are made, found by prefix, compared and deleted", async ({ as, shop }) => {
  await as.coppice("POST git/refs", { ref: "refs/heads/coppice/1-a", sha: shop.first });
  for (const ref of ["refs/heads/coppice/1-a", "refs/heads/coppice", "refs/heads/a..b"]) {
    expect(await as.coppice.status("POST git/refs", { ref, sha: shop.first })).toBe(422);
  }
  expect(await as.coppice("GET git/matching-refs/heads/coppice/")).toMatchObject([
    { object: { sha: shop.first } },
  ]);
  expect(await as.coppice.status("GET git/ref/heads/coppice")).toBe(404);

  await shop.git("mv", "list.txt", "büy.txt");
  const sha = await shop.push({ "new.txt": "one\ntwo\n" });
  const files = [
    { filename: "büy.txt", previous_filename: "list.txt", status: "renamed" },
    { filename: "new.txt", status: "added", additions: 2, patch: "@@ -0,0 +1,2 @@\n+one\n+two" },
  ];
  expect((await as.coppice("GET git/ref/heads/trunk")).object.sha).toBe(sha);
  expect(await as.coppice("GET commits/trunk")).toMatchObject({ sha, files });
  expect(await as.coppice("GET compare/coppice/1-a...trunk")).toMatchObject({
    status: "ahead",
    ahead_by: 1,
    files,
  });
  expect((await as.coppice("GET compare/trunk...coppice/1-a")).status).toBe("behind");

  const remove = (name) => as.coppice.status(`DELETE git/refs/heads/${name}`);
  expect([await remove("coppice/1-a"), await remove("coppice/1-a"), await remove("trunk")]).toEqual([
    204, 422, 422,
  ]);
});

test("a push needs write access and its webhook lists what changed", async ({ github, as, shop }) => {
  const after = await shop.commit({ "list.txt": "eggs\n", "new.txt": "new" }, "Restock\n\nAll of it.");
  await expect(shop.git("push", shop.remote(as.triager), "trunk")).rejects.toThrow("denied to triager");
  await shop.git("push", shop.remote(as.coppice), "trunk");
  expect(shop.takeEvents()).toEqual(["push", "check_suite.requested"]);
  expect(github.deliveries.at(-2).payload).toMatchObject({
    ref: "refs/heads/trunk",
    before: shop.first,
    after,
    forced: false,
    sender: { login: "coppice[bot]" },
    commits: [{ message: "Restock\n\nAll of it.", added: ["new.txt"], modified: ["list.txt"] }],
  });
  await expect(shop.git("push", "origin", "HEAD:refs/pull/1/head")).rejects.toThrow("hidden ref");
  expect(shop.takeEvents()).toEqual([]);
});

test("an App may not push a workflow, but may build on one that a person pushed", async ({
  github,
  as,
  shop,
}) => {
  github.setAppPermissions({ permissions: RELEASED_PERMISSIONS });
  await shop.commit({ ".github/workflows/ci.yml": "on: push\n" });
  await expect(shop.git("push", shop.remote(as.coppice), "HEAD:agent")).rejects.toThrow(
    "[remote rejected] HEAD -> agent (refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission)",
  );
  expect(await as.coppice.status("GET branches/agent")).toBe(404);
  await shop.git("push", "origin", "trunk");
  const sha = await shop.commit({ "new.txt": "new" });
  await shop.git("push", shop.remote(as.coppice), "HEAD:agent");
  expect((await as.coppice("GET branches/agent")).commit.sha).toBe(sha);

  // The default branch moves on. A new branch may have the old workflow only while another branch has it.
  await shop.commit({ ".github/workflows/ci.yml": "on: pull_request\n" });
  await shop.git("push", "origin", "trunk");
  const pushOld = (branch) => shop.git("push", shop.remote(as.coppice), `${sha}:refs/heads/${branch}`);
  await pushOld("second");
  await shop.git("push", shop.remote(as.coppice), "HEAD:agent", "HEAD:second");
  await expect(pushOld("third")).rejects.toThrow("without `workflows` permission");
  expect(await as.coppice.status("POST git/refs", { ref: "refs/heads/third", sha })).toBe(403);
  github.setAppPermissions({ permissions: { ...RELEASED_PERMISSIONS, workflows: "write" } });
  await shop.git("push", shop.remote(await as.mint()), `${sha}:refs/heads/third`);
  expect((await as.coppice("GET branches/third")).commit.sha).toBe(sha);
});

test("a push too large for one buffer arrives whole", async ({ as, shop }) => {
  await shop.commit({ "big.bin": randomBytes(2_000_000) });
  await shop.git("push", shop.remote(as.coppice), "trunk");
  expect(await as.coppice("GET contents/big.bin")).toMatchObject({
    size: 2_000_000,
    encoding: "none",
    content: "",
  });
});
