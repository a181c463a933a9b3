import { Hono } from "hono";
import { z } from "zod";
import { emitWebhook } from "../webhooks/emit.ts";
import { listBranches } from "../git/refs.ts";
import { resolveCommit } from "../git/history.ts";
import { readCommit } from "../git/commits.ts";
import { fullName, timestamp } from "../state/state.ts";
import type { Status } from "../state/checks.ts";
import { isProtected } from "../rules/branch-rules.ts";
import { latestStatuses } from "../rules/check-results.ts";
import { orThrow } from "../api-error.ts";
import {
  parseBody,
  requireCommit,
  paginate,
  authorizeRead,
  text,
  authorizeWrite,
  type Api,
} from "./request.ts";
import { userView } from "../views/accounts.ts";
import { statusView } from "../views/checks.ts";
import { repoApiUrl, commitView, repoView } from "../views/repos.ts";

const newStatus = z.object({
  state: z.enum(["error", "failure", "pending", "success"]),
  context: text(255).default("default"),
  description: text(140).nullable().default(null),
  target_url: z.url().nullable().default(null),
});

/** A commit with no statuses at all is pending. */
function combine(latest: Status[]) {
  if (latest.some(({ state }) => state === "error" || state === "failure")) return "failure";
  return latest.length > 0 && latest.every(({ state }) => state === "success") ? "success" : "pending";
}

export const statuses = new Hono<Api>();

statuses.post("/statuses/:sha", (c) => {
  const { repo, user } = authorizeWrite(c, "statuses", "write");
  const sha = requireCommit(repo, c.req.param("sha"));
  const { target_url: targetUrl, ...request } = parseBody(c, newStatus);
  const status = { ...request, id: repo.github.nextId(), sha, user, targetUrl, createdAt: timestamp() };
  repo.statuses.push(status);

  const commit = commitView(repo, readCommit(repo, sha));
  const branches = [...listBranches(repo)]
    .filter(([, tip]) => tip === sha)
    .map(([name]) => ({ name, commit: { sha, url: commit.url }, protected: isProtected(repo, name) }));
  const { url, node_id, ...shared } = statusView(repo, status);
  emitWebhook(repo, user, "status", { ...shared, sha, name: fullName(repo), commit, branches });
  return c.json({ ...shared, url, node_id, creator: userView(repo.github, user) }, 201);
});

statuses.get("/commits/:ref{.+}/status", (c) => {
  const repo = authorizeRead(c, "statuses");
  const sha = orThrow(resolveCommit(repo, c.req.param("ref")), "Ref not found");
  const latest = latestStatuses(repo, sha);
  const commit_url = `${repoApiUrl(repo)}/commits/${sha}`;
  return c.json({
    state: combine(latest),
    sha,
    total_count: latest.length,
    statuses: paginate(c, latest).map((status) => statusView(repo, status)),
    repository: repoView(repo),
    commit_url,
    url: `${commit_url}/status`,
  });
});
