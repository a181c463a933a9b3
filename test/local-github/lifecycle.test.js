import { expect } from "vitest";
import { test } from "./fixtures.js";

const pushAs = (shop, client, branch = "agent") => shop.git("push", shop.remote(client), `HEAD:${branch}`);

test("a repository is renamed, archived and deleted", async ({ github, as, shop }) => {
  await as.maintainer("PATCH", { name: "store" });
  expect(github.deliveries.at(-1).payload.changes).toEqual({ repository: { name: { from: "shop" } } });
  await as.maintainer("PATCH", { archived: true });
  expect(await as.coppice.call("POST issues", { title: "One" })).toMatchObject({
    status: 403,
    data: { message: "Repository was archived so is read-only." },
  });
  await expect(pushAs(shop, as.coppice)).rejects.toThrow("archived so it is read-only");
  expect((await as.coppice("GET")).archived).toBe(true);
  await as.maintainer("PATCH", { archived: false });
  await as.coppice("POST issues", { title: "One" });

  expect(await as.coppice.status("DELETE")).toBe(403);
  await as.maintainer("DELETE");
  expect(await as.coppice.status(`GET /repositories/${shop.repo.id}`)).toBe(404);
  await expect(pushAs(shop, as.coppice)).rejects.toThrow("not found");
  expect(shop.takeEvents()).toEqual([
    "repository.renamed",
    "repository.archived",
    "repository.unarchived",
    "issues.opened",
    "repository.deleted",
    "installation_repositories.removed",
  ]);
});

test("a transfer keeps the id, and changes the installation or ends it", async ({ github, as, shop }) => {
  const id = github.install("acme");
  await as.maintainer("POST transfer", { new_owner: "acme" });
  expect(github.deliveries.slice(-3).map(({ payload }) => payload)).toMatchObject([
    { action: "removed", installation: { account: { login: "maintainer" } } },
    { action: "added", installation: { id } },
    { action: "transferred", installation: { id }, repository: { id: shop.repo.id, full_name: "acme/shop" } },
  ]);
  expect(await as.coppice.status("POST issues", { title: "One" })).toBe(403);
  const anew = as.token((await as.app(`POST /app/installations/${id}/access_tokens`)).token);
  await anew("POST issues", { title: "One" });

  shop.takeEvents();
  await as.maintainer("POST transfer", { new_owner: "stranger" });
  await as.stranger("POST issues", { title: "Unheard" });
  expect(shop.takeEvents()).toEqual(["installation_repositories.removed"]);
  expect(await as.app.status("GET /repos/stranger/shop/installation")).toBe(404);
});

test("an installation is suspended, removed and made anew", async ({ github, as, shop }) => {
  const { id } = await as.app("GET installation");
  github.suspendInstallation("maintainer");
  await expect(as.mint()).rejects.toThrow(/403 .*has been suspended/);
  expect(await as.coppice.status("GET")).toBe(403);
  await expect(pushAs(shop, as.coppice)).rejects.toThrow("has been suspended");
  expect((await as.app("GET installation")).suspended_by.login).toBe("maintainer");
  expect(await as.app.status(`DELETE /app/installations/${id}/suspended`)).toBe(403);
  await as.maintainer("POST issues", { title: "Unheard" });
  github.unsuspendInstallation("maintainer");
  expect(await as.coppice.status("GET")).toBe(200);

  github.uninstall("maintainer");
  await as.maintainer("POST /user/repos", { name: "tools" });
  expect(await as.app("GET /app/installations")).toEqual([]);
  expect(github.install("maintainer")).not.toBe(id);
  await expect(as.mint()).rejects.toThrow("404");
  expect(await as.coppice.status("GET")).toBe(401);
  await as.maintainer("POST /user/repos", { name: "unannounced" });
  expect(shop.takeEvents()).toEqual(
    ["suspend", "unsuspend", "deleted", "created"].map((action) => `installation.${action}`),
  );
});

test("a repository leaves its installation, and comes back", async ({ github, as, shop }) => {
  github.removeFromInstallation("maintainer/shop");
  await as.maintainer("POST issues", { title: "Unheard" });
  expect(await as.coppice.status("POST issues", { title: "One" })).toBe(403);
  await expect(as.mint({ repository_ids: [shop.repo.id] })).rejects.toThrow("422");
  github.addToInstallation("maintainer/shop");
  github.announceInstallation("maintainer/shop");
  expect(shop.takeEvents()).toEqual(
    ["removed", "added", "added"].map((action) => `installation_repositories.${action}`),
  );
  expect(await as.coppice.status("POST issues", { title: "One" })).toBe(201);
});

test("a token with `workflows` pushes a workflow, but not to a protected branch", async ({
  github,
  as,
  shop,
}) => {
  const restore = github.setAppPermissions({ accepted: { contents: "write" } });
  const older = await as.mint();
  restore();
  await shop.commit({ ".github/workflows/ci.yml": "on: push\n" });
  await expect(pushAs(shop, older)).rejects.toThrow("without `workflows` permission");
  const anew = await as.mint();
  await pushAs(shop, anew);
  await as.maintainer("PUT branches/trunk/protection", {
    required_status_checks: null,
    enforce_admins: null,
    required_pull_request_reviews: { required_approving_review_count: 1 },
    restrictions: null,
  });
  await expect(pushAs(shop, anew, "trunk")).rejects.toThrow("protected branch hook declined");
});
