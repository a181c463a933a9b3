import { Hono } from "hono";
import { z } from "zod";
import { moveRef, renameBranch } from "../changes/refs.ts";
import { protect, protectionRequest } from "../changes/protection.ts";
import { findProtection, isProtected, listRequiredChecks } from "../rules/branch-rules.ts";
import { explainRefRefusal } from "../rules/pushes.ts";
import { notForAppsError } from "../rules/access.ts";
import { explainWorkflowRefusal } from "../rules/workflow-permission.ts";
import type { User } from "../state/accounts.ts";
import { toBranchName, type RefUpdate } from "../git/refs.ts";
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

/** Those of classic protection only. */
function requiredChecks(repo: Repo, name: string) {
  const required = listRequiredChecks(findProtection(repo, name)?.rules ?? []);
  return {
    contexts: required.map(({ context }) => context),
    checks: required.map(({ context, integration_id }) => ({ context, app_id: integration_id ?? null })),
  };
}

function branchView(repo: Repo, name: string, sha: string) {
  const protection = findProtection(repo, name);
  const level = protection?.enforceAdmins ? "everyone" : "non_admins";
  return {
    name,
    commit: { sha, url: `${repoApiUrl(repo)}/commits/${sha}` },
    protected: isProtected(repo, name),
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

function moveIfAllowed(repo: Repo, user: User, update: RefUpdate) {
  const refusal = explainRefRefusal(repo, user, update);
  if (refusal) throw new ApiError(422, refusal);
  moveRef(repo, user, update.ref, update.after);
}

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
  const request = parseBody(c, protectionRequest);
  protect(repo, name, request);
  const strict = request.required_status_checks?.strict ?? false;
  const { bypass_pull_request_allowances: _, ...reviews } = request.required_pull_request_reviews ?? {};
  const url = `${branchUrl(repo, name)}/protection`;
  const links = {
    url: `${url}/required_status_checks`,
    contexts_url: `${url}/required_status_checks/contexts`,
  };
  return c.json({
    url,
    required_status_checks: { ...links, strict, ...requiredChecks(repo, name) },
    ...(request.required_pull_request_reviews && {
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
  const { repo, caller, user } = authorizeWrite(c, "contents", "write");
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
  const after = orThrow(resolveCommit(repo, sha), "Object does not exist", 422);
  const update = { ref, before: ZERO_SHA, after };
  if (explainWorkflowRefusal(repo, caller, update)) throw notForAppsError("workflows", "write");
  moveIfAllowed(repo, user, update);
  return c.json(refView(repo, name, sha), 201);
});

branches.delete("/git/refs/:name{.+}", (c) => {
  const { repo, user } = authorizeWrite(c, "contents", "write");
  const name = c.req.param("name");
  const before = orThrow(requireRefs(repo).get(name), "Reference does not exist", 422);
  const branch = toBranchName(`refs/${name}`);
  if (branch === repo.defaultBranch) throw new ApiError(422, "Cannot delete the default branch");
  if (name.startsWith("pull/")) throw new ApiError(422, "Cannot delete this protected reference");
  moveIfAllowed(repo, user, { ref: `refs/${name}`, before, after: ZERO_SHA });
  return c.body(null, 204);
});
