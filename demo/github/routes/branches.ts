import { Hono } from "hono";
import { z } from "zod";
import { branchOf, moveRef, renameBranch } from "../changes/refs.ts";
import { askGit, branchesOf, noCommit, readCommit, resolveCommit, tipOf } from "../git/git.ts";
import type { Repo } from "../state/state.ts";
import { found, Refusal } from "../api-error.ts";
import { type Api, bodyOf, page, reading, refsUnlessEmpty, writing } from "./request.ts";
import { nodeId, userView } from "../views/accounts.ts";
import { apiUrlOf, commitView, encodePath, pageOf } from "../views/repos.ts";

const branchUrl = (repo: Repo, name: string) => `${apiUrlOf(repo)}/branches/${encodePath(name)}`;

function requiredChecks(repo: Repo, name: string) {
  const contexts = repo.protections.get(name)?.contexts ?? [];
  return { contexts, checks: contexts.map((context) => ({ context, app_id: null })) };
}

function branchView(repo: Repo, name: string, sha: string) {
  const protection = repo.protections.get(name);
  const level = protection?.enforceAdmins ? "everyone" : "non_admins";
  return {
    name,
    commit: { sha, url: `${apiUrlOf(repo)}/commits/${sha}` },
    protected: protection !== undefined,
    protection: {
      enabled: protection !== undefined,
      required_status_checks: {
        enforcement_level: protection ? level : "off",
        ...requiredChecks(repo, name),
      },
    },
    protection_url: `${branchUrl(repo, name)}/protection`,
  };
}

function fullBranchView(repo: Repo, name: string, sha: string) {
  const _links = { self: branchUrl(repo, name), html: `${pageOf(repo)}/tree/${encodePath(name)}` };
  return { ...branchView(repo, name, sha), commit: commitView(repo, readCommit(repo, sha)), _links };
}

function refView(repo: Repo, name: string, sha: string) {
  return {
    ref: `refs/${name}`,
    node_id: nodeId("REF", `${repo.id}:${name}`),
    url: `${apiUrlOf(repo)}/git/refs/${encodePath(name)}`,
    object: { type: "commit", sha, url: `${apiUrlOf(repo)}/git/commits/${sha}` },
  };
}

const protectionRequest = z.object({
  required_status_checks: z
    .object({
      strict: z.boolean(),
      contexts: z.array(z.string()).default([]),
      checks: z.array(z.object({ context: z.string() })).default([]),
    })
    .nullable(),
  enforce_admins: z.boolean().nullable(),
  required_pull_request_reviews: z
    .strictObject({ required_approving_review_count: z.int().min(0).max(6).default(1) })
    .nullable(),
  restrictions: z.null("must be null: the local GitHub enforces required checks and reviews only"),
});

export const branches = new Hono<Api>();

branches.get("/branches", (c) => {
  const repo = reading(c, "contents");
  return c.json(page(c, [...branchesOf(repo)]).map(([name, sha]) => branchView(repo, name, sha)));
});

branches.get("/branches/:name{.+}", (c) => {
  const repo = reading(c, "contents");
  const name = c.req.param("name");
  const sha = tipOf(repo, name);
  if (sha) return c.json(fullBranchView(repo, name, sha));
  const url = branchUrl(repo, found(repo.renamedBranches.get(name), "Branch not found"));
  return c.json({ message: "Moved Permanently", url }, 301, { Location: url });
});

branches.post("/branches/:name{.+}/rename", (c) => {
  const from = c.req.param("name");
  const { repo, user } = writing(c, "contents", from === c.var.repo.defaultBranch ? "admin" : "write");
  const sha = found(tipOf(repo, from), "Branch not found");
  const { new_name: to } = bodyOf(c, z.object({ new_name: z.string().min(1) }));
  if (tipOf(repo, to)) throw new Refusal(422, "New branch already exists");
  renameBranch(repo, user, { from, to, sha });
  return c.json(fullBranchView(repo, to, sha), 201);
});

branches.get("/activity", (c) => {
  const repo = reading(c, "contents");
  const { ref, activity_type } = c.req.query();
  if (activity_type !== "force_push") throw new Refusal(422, "The local GitHub lists only `force_push`.");
  const pushes = repo.forcePushes.filter((push) => !ref || [push.ref, branchOf(push.ref)].includes(ref));
  return c.json(
    page(c, pushes.toReversed()).map(({ user, at, ...push }) => ({
      ...push,
      node_id: nodeId("PSH", push.id),
      timestamp: at,
      activity_type,
      actor: userView(repo.site, user),
    })),
  );
});

branches.put("/branches/:name{.+}/protection", (c) => {
  const { repo } = writing(c, "administration", "admin");
  const name = c.req.param("name");
  found(tipOf(repo, name), "Branch not found");
  const {
    required_status_checks: required,
    required_pull_request_reviews: reviews,
    enforce_admins,
  } = bodyOf(c, protectionRequest);
  const contexts = required
    ? [...new Set([...required.contexts, ...required.checks.map((each) => each.context)])]
    : [];
  const strict = required?.strict ?? false;
  const approvals = reviews?.required_approving_review_count;
  repo.protections.set(name, { contexts, strict, approvals, enforceAdmins: enforce_admins ?? false });
  const url = `${branchUrl(repo, name)}/protection`;
  const links = {
    url: `${url}/required_status_checks`,
    contexts_url: `${url}/required_status_checks/contexts`,
  };
  return c.json({
    url,
    required_status_checks: { ...links, strict, ...requiredChecks(repo, name) },
    ...(reviews && {
      required_pull_request_reviews: { ...reviews, url: `${url}/required_pull_request_reviews` },
    }),
  });
});

branches.get("/git/ref/:name{.+}", (c) => {
  const repo = reading(c, "contents");
  const name = c.req.param("name");
  return c.json(refView(repo, name, found(refsUnlessEmpty(repo).get(name))));
});

branches.get("/git/matching-refs/:prefix{.+}", (c) => {
  const repo = reading(c, "contents");
  const matching = [...refsUnlessEmpty(repo)].filter(([name]) => name.startsWith(c.req.param("prefix")));
  return c.json(matching.map(([name, sha]) => refView(repo, name, sha)));
});

branches.post("/git/refs", (c) => {
  const { repo, user } = writing(c, "contents", "write");
  const { ref, sha } = bodyOf(c, z.object({ ref: z.string(), sha: z.string().regex(/^[0-9a-f]{40}$/) }));
  const name = ref.slice("refs/".length);
  const refs = refsUnlessEmpty(repo);
  if (!/^refs\/(?!pull\/).+\/./.test(ref) || askGit(repo, ["check-ref-format", ref]) === undefined) {
    throw new Refusal(422, `${ref} is not a valid ref name.`);
  }
  if (refs.has(name)) throw new Refusal(422, "Reference already exists");
  if ([...refs.keys()].some((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`))) {
    throw new Refusal(422, "Reference update failed");
  }
  moveRef(repo, user, ref, found(resolveCommit(repo, sha), "Object does not exist", 422));
  return c.json(refView(repo, name, sha), 201);
});

branches.delete("/git/refs/:name{.+}", (c) => {
  const { repo, user } = writing(c, "contents", "write");
  const name = c.req.param("name");
  found(refsUnlessEmpty(repo).get(name), "Reference does not exist", 422);
  const branch = branchOf(`refs/${name}`);
  if (branch === repo.defaultBranch) throw new Refusal(422, "Cannot delete the default branch");
  if (name.startsWith("pull/") || (branch && repo.protections.has(branch))) {
    throw new Refusal(422, "Cannot delete this protected reference");
  }
  moveRef(repo, user, `refs/${name}`, noCommit);
  return c.body(null, 204);
});
