import { expect } from "vitest";
import { test } from "./fixtures.js";

const SHOP = "maintainer/shop";

const addRuleset = (as, ref_name, rules, bypass_actors = []) =>
  as.maintainer("POST rulesets", {
    name: "Rules",
    enforcement: "active",
    conditions: { ref_name },
    rules,
    bypass_actors,
  });
const ofTypes = (...types) => types.map((type) => ({ type }));

test("rulesets and classic patterns protect the branches that they match, from all but who may bypass them", async ({
  github,
  as,
  shop,
}) => {
  await shop.propose("free/a/b", { "a.txt": "a" });
  await shop.propose("kept", { "b.txt": "b" });
  const app = { actor_type: "Integration", actor_id: github.appId };
  const all = { include: ["~ALL"], exclude: ["refs/heads/free/**/*"] };
  const { id } = await addRuleset(as, all, ofTypes("creation", "deletion", "non_fast_forward"), [app]);
  const isProtected = async () => (await as.coppice("GET branches")).map((branch) => branch.protected);
  expect(await isProtected()).toEqual([false, true, true]);
  expect(await as.coppice("GET rules/branches/unborn")).toHaveLength(3);
  const seen = await as.coppice(`GET rulesets/${id}`);
  expect([seen.current_user_can_bypass, seen.bypass_actors]).toEqual(["always", undefined]);

  await expect(shop.git("push", "origin", "kept:new")).rejects.toThrow(/GH013[^]*creations being restricted/);
  await expect(shop.git("push", "--force", "origin", "trunk:kept")).rejects.toThrow("Cannot force-push");
  await expect(as.maintainer("DELETE git/refs/heads/kept")).rejects.toThrow(/422.*Cannot delete/);
  await as.coppice("DELETE git/refs/heads/kept");

  github.protectBranches(SHOP, "free/*");
  expect(await isProtected()).toEqual([false, true]);
  github.protectBranches(SHOP, "free/**/*");
  await expect(shop.git("push", "origin", ":free/a/b")).rejects.toThrow(/GH006[^]*hook declined/);
});

test("each rule refuses a merge in its own words", async ({ github, as, shop }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6" });
  await as.maintainer("POST pulls/1/comments", {
    body: "Why?",
    commit_id: head.sha,
    path: "eggs.txt",
    line: 1,
  });
  const merge = (merge_method, number = 1) => as.coppice(`PUT pulls/${number}/merge`, { merge_method });
  for (const [form, method, why] of [
    [{ required_linear_history: true }, "merge", "Merge commits are not allowed"],
    [{ required_conversation_resolution: true }, "merge", "All comments must be resolved"],
    [{ required_deployments: ["staging"] }, "merge", "Missing successful active staging deployment"],
    [{ lock_branch: true }, "merge", "locked branch"],
    [{ required_signatures: true }, "squash", "must have verified signatures"],
    [{ required_signatures: true }, "rebase", "cannot be automatically signed"],
  ]) {
    github.protectBranches(SHOP, "trunk", form);
    await expect(merge(method)).rejects.toThrow(why);
  }

  await as.coppice("POST git/refs", { ref: "refs/heads/signed", sha: shop.first });
  await as.coppice("PUT contents/milk.txt", { message: "Milk", content: "YQ==", branch: "signed" });
  await as.coppice("POST pulls", { title: "Milk", head: "signed", base: "trunk" });
  const parameters = {
    allowed_merge_methods: ["squash"],
    required_approving_review_count: 0,
    dismiss_stale_reviews_on_push: false,
    require_code_owner_review: false,
    require_last_push_approval: false,
    required_review_thread_resolution: true,
  };
  await addRuleset(as, { include: ["~DEFAULT_BRANCH"] }, [{ type: "pull_request", parameters }]);
  await expect(merge("squash")).rejects.toThrow(/rule violations found.*A conversation must be resolved/);
  await expect(merge("merge", 2)).rejects.toThrow("Merge commits are not allowed");
  expect((await merge("squash", 2)).merged).toBe(true);
});

test("only the listed may write to a branch with restrictions", async ({ as, shop }) => {
  const { full_name: name } = await as.maintainer("POST /orgs/acme/repos", { name: "depot" });
  const at = (route) => route.replace(" ", ` /repos/${name}/`);
  const write = (who, path) => who(at(`PUT contents/${path}`), { message: "Write", content: "YQ==" });
  await write(as.maintainer, "first");
  await as.maintainer(at("PUT collaborators/triager"), { permission: "push" });
  const restrict = (users, teams = []) =>
    as.maintainer(at(`PUT branches/${shop.repo.default_branch}/protection`), {
      required_status_checks: null,
      required_pull_request_reviews: null,
      enforce_admins: true,
      restrictions: { users, teams },
    });
  await restrict([]);
  await expect(write(as.triager, "second")).rejects.toThrow("not authorized to push");
  await restrict(["triager"]);
  expect((await write(as.triager, "second")).content.path).toBe("second");

  await as.maintainer("POST /orgs/acme/teams", { name: "release" });
  await as.maintainer(`PUT /orgs/acme/teams/release/repos/${name}`, { permission: "push" });
  await restrict([], ["release"]);
  await expect(write(as.triager, "third")).rejects.toThrow("not authorized to push");
  await as.maintainer("PUT /orgs/acme/teams/release/memberships/triager", {});
  expect((await write(as.triager, "third")).content.path).toBe("third");
});

test("an approval is voided by a push, or dismissed by a person", async ({ github, as, shop }) => {
  await shop.propose("eggs", { "eggs.txt": "6" });
  const query = `{ repository(owner: "maintainer", name: "shop") { pullRequest(number: 1) { reviewDecision } } }`;
  const decision = async () =>
    (await as.coppice("POST /graphql", { query })).data.repository.pullRequest.reviewDecision;
  const approve = (who) => who("POST pulls/1/reviews", { event: "APPROVE" });
  const states = async () => (await as.coppice("GET pulls/1/reviews")).map(({ state }) => state);
  await as.maintainer("PUT collaborators/triager", { permission: "push" });

  github.protectBranches(SHOP, "trunk", {
    required_pull_request_reviews: { require_last_push_approval: true },
  });
  await approve(as.maintainer);
  await expect(as.coppice("PUT pulls/1/merge")).rejects.toThrow("other than the last pusher");
  const { id } = await approve(as.triager);
  expect(await decision()).toBe("APPROVED");
  await shop.push({ "eggs.txt": "12" });
  expect([await decision(), await states()]).toEqual(["REVIEW_REQUIRED", ["APPROVED", "APPROVED"]]);

  shop.takeEvents();
  await as.maintainer(`PUT pulls/1/reviews/${id}/dismissals`, { message: "Too soon" });
  github.protectBranches(SHOP, "trunk", { required_pull_request_reviews: { dismiss_stale_reviews: true } });
  expect(await decision()).toBe("APPROVED");
  await shop.push({ "eggs.txt": "18" });
  expect([await decision(), await states()]).toEqual(["REVIEW_REQUIRED", ["DISMISSED", "DISMISSED"]]);
  expect(shop.takeEvents().filter((event) => event === "pull_request_review.dismissed")).toHaveLength(2);
});
