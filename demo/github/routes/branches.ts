import { Hono } from "hono";
import { z } from "zod";
import { moveRef, renameBranch } from "../changes/refs.ts";
import { toBranchName } from "../git/refs.ts";
import { tryGit } from "../git/run.ts";
import { collidesWithRef, getTip, isSimpleRefName, listBranches, ZERO_SHA } from "../git/refs.ts";
import { resolveCommit } from "../git/history.ts";
import { readCommit } from "../git/commits.ts";
import type { Repo } from "../state/state.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { type Api, parseBody, paginate, authorizeRead, requireRefs, authorizeWrite } from "./request.ts";
import { nodeId } from "../views/accounts.ts";
import { repoApiUrl, commitView, encodePath, repoPageUrl } from "../views/repos.ts";

const branchUrl = (repo: Repo, name: string) => `${repoApiUrl(repo)}/branches/${encodePath(name)}`;

function requiredChecks(repo: Repo, name: string) {
  const contexts = repo.protections.get(name)?.contexts ?? [];
  return { contexts, checks: contexts.map((context) => ({ context, app_id: null })) };
}

function branchView(repo: Repo, name: string, sha: string) {
  const protection = repo.protections.get(name);
  const level = protection?.enforceAdmins ? "everyone" : "non_admins";
  return {
    name,
    commit: { sha, url: `${repoApiUrl(repo)}/commits/${sha}` },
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
  const _links = { self: branchUrl(repo, name), html: `${repoPageUrl(repo)}/tree/${encodePath(name)}` };
  return { ...branchView(repo, name, sha), commit: commitView(repo, readCommit(repo, sha)), _links };
}

function refView(repo: Repo, name: string, sha: string) {
  return {
    ref: `refs/${name}`,
    node_id: nodeId("REF", `${repo.id}:${name}`),
    url: `${repoApiUrl(repo)}/git/refs/${encodePath(name)}`,
    object: { type: "commit", sha, url: `${repoApiUrl(repo)}/git/commits/${sha}` },
  };
}

const isValidRefName = (repo: Repo, ref: string) =>
  isSimpleRefName(ref) || tryGit(repo, ["check-ref-format", ref]) !== undefined;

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
  const repo = authorizeRead(c, "contents");
  return c.json(paginate(c, [...listBranches(repo)]).map(([name, sha]) => branchView(repo, name, sha)));
});

branches.get("/branches/:name{.+}", (c) => {
  const repo = authorizeRead(c, "contents");
  const name = c.req.param("name");
  const sha = getTip(repo, name);
  if (sha) return c.json(fullBranchView(repo, name, sha));
  const url = branchUrl(repo, orThrow(repo.renamedBranches.get(name), "Branch not found"));
  return c.json({ message: "Moved Permanently", url }, 301, { Location: url });
});

branches.post("/branches/:name{.+}/rename", (c) => {
  const from = c.req.param("name");
  const { repo, user } = authorizeWrite(c, "contents", from === c.var.repo.defaultBranch ? "admin" : "write");
  const sha = orThrow(getTip(repo, from), "Branch not found");
  const { new_name: to } = parseBody(c, z.object({ new_name: z.string().min(1) }));
  if (getTip(repo, to)) throw new ApiError(422, "New branch already exists");
  renameBranch(repo, user, { from, to, sha });
  return c.json(fullBranchView(repo, to, sha), 201);
});

branches.put("/branches/:name{.+}/protection", (c) => {
  const { repo } = authorizeWrite(c, "administration", "admin");
  const name = c.req.param("name");
  orThrow(getTip(repo, name), "Branch not found");
  const {
    required_status_checks: required,
    required_pull_request_reviews: reviews,
    enforce_admins,
  } = parseBody(c, protectionRequest);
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
  const repo = authorizeRead(c, "contents");
  const name = c.req.param("name");
  return c.json(refView(repo, name, orThrow(requireRefs(repo).get(name))));
});

branches.get("/git/matching-refs/:prefix{.+}", (c) => {
  const repo = authorizeRead(c, "contents");
  const matching = [...requireRefs(repo)].filter(([name]) => name.startsWith(c.req.param("prefix")));
  return c.json(matching.map(([name, sha]) => refView(repo, name, sha)));
});

branches.post("/git/refs", (c) => {
  const { repo, user } = authorizeWrite(c, "contents", "write");
  const { ref, sha } = parseBody(c, z.object({ ref: z.string(), sha: z.string().regex(/^[0-9a-f]{40}$/) }));
  const name = ref.slice("refs/".length);
  const refs = requireRefs(repo);
  if (!/^refs\/(?!pull\/).+\/./.test(ref) || !isValidRefName(repo, ref)) {
    throw new ApiError(422, `${ref} is not a valid ref name.`);
  }
  if (refs.has(name)) throw new ApiError(422, "Reference already exists");
  if (collidesWithRef(repo, ref)) {
    throw new ApiError(422, "Reference update failed");
  }
  moveRef(repo, user, ref, orThrow(resolveCommit(repo, sha), "Object does not exist", 422));
  return c.json(refView(repo, name, sha), 201);
});

branches.delete("/git/refs/:name{.+}", (c) => {
  const { repo, user } = authorizeWrite(c, "contents", "write");
  const name = c.req.param("name");
  orThrow(requireRefs(repo).get(name), "Reference does not exist", 422);
  const branch = toBranchName(`refs/${name}`);
  if (branch === repo.defaultBranch) throw new ApiError(422, "Cannot delete the default branch");
  if (name.startsWith("pull/") || (branch && repo.protections.has(branch))) {
    throw new ApiError(422, "Cannot delete this protected reference");
  }
  moveRef(repo, user, `refs/${name}`, ZERO_SHA);
  return c.body(null, 204);
});
