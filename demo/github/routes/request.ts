import type { Context } from "hono";
import { z } from "zod";
import { requireRead, requireWrite, type Scope } from "../rules/access.ts";
import { listRefsUnder } from "../git/refs.ts";
import { resolveCommit } from "../git/history.ts";
import { isPull, listPulls, type Caller, type Issue, type Repo, type GitHubState } from "../state/state.ts";
import type { Role } from "../state/accounts.ts";
import { orThrow, ApiError } from "../api-error.ts";

export interface Api {
  Bindings: { github: GitHubState; caller: Caller | undefined; body: unknown };
  Variables: { repo: Repo };
}

type Call = Context<Api>;

/** Unknown keys are ignored, as GitHub ignores them. The tests find them in the recorded exchanges. */
export function parseBody<Schema extends z.ZodType>(c: Call, schema: Schema): z.output<Schema> {
  if (typeof c.env.body === "string") throw new ApiError(400, "Problems parsing JSON");
  const result = schema.safeParse(c.env.body ?? {});
  if (result.success) return result.data;
  const errors = result.error.issues.map(({ path, message }) => ({
    code: "invalid",
    field: path.join("."),
    message: `${path.join(".")} ${message}`,
  }));
  throw new ApiError(422, "Validation Failed", errors);
}

const givenAs = {
  pull: "read",
  triage: "triage",
  push: "write",
  maintain: "maintain",
  admin: "admin",
} as const;

/** The role that a request gives to a collaborator or a team. */
export function parseGivenRole(c: Call, byDefault: keyof typeof givenAs): Role {
  const permission = z.enum(["pull", "triage", "push", "maintain", "admin"]).default(byDefault);
  return givenAs[parseBody(c, z.object({ permission })).permission];
}

export const text = (limit: number) =>
  z
    .string()
    .refine((value) => Array.from(value).length <= limit, `is too long (maximum is ${limit} characters)`);

export const nonBlankText = (limit: number) => text(limit).regex(/\S/, "cannot be blank");
export const titleText = nonBlankText(256);
export const bodyText = text(65_536);
export const commentText = nonBlankText(65_536);

const positive = (c: Call, name: string) => Math.max(Number.parseInt(c.req.query(name) ?? ""), 0);

export const pageSize = (c: Call) => Math.min(positive(c, "per_page") || 30, 100);

export function paginate<T>(c: Call, items: T[]) {
  const size = pageSize(c);
  const current = positive(c, "page") || 1;
  const last = Math.ceil(items.length / size);
  const targets = {
    ...(current > 1 && { prev: current - 1, first: 1 }),
    ...(current < last && { next: current + 1, last }),
  };
  const links = Object.entries(targets).map(([relation, number]) => {
    const url = new URL(c.req.url);
    url.searchParams.set("page", String(number));
    return `<${url.href}>; rel="${relation}"`;
  });
  if (links.length > 0) c.header("Link", links.join(", "));
  return items.slice((current - 1) * size, current * size);
}

/** The `state`, `since`, `sort` and `direction` that lists of issues and of pull requests share. */
export function filterAndSort<T extends Issue>(c: Call, issues: T[]) {
  const { state = "open", sort, direction } = c.req.query();
  const chosen = filterSince(c, issues).filter(
    (issue) =>
      !issue.movedTo &&
      !issue.deleted &&
      (isPull(issue) || !c.var.repo.issuesDisabled) &&
      (state === "all" || state === (issue.closed ? "closed" : "open")),
  );
  if (sort === "updated") chosen.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt));
  if (sort === "comments") chosen.sort((a, b) => a.comments.length - b.comments.length);
  return direction === "asc" ? chosen : chosen.reverse();
}

export function filterSince<T extends { updatedAt: string }>(c: Call, posts: T[]) {
  const earliest = Date.parse(c.req.query("since") ?? "") || 0;
  return posts.filter((post) => Date.parse(post.updatedAt) >= earliest);
}

export function authorizeRead(c: Call, scope: Scope) {
  requireRead(c.var.repo, c.env.caller, scope);
  return c.var.repo;
}

export function authorizeWrite(c: Call, scope: Scope, role: Role) {
  const caller = requireWrite(c.var.repo, c.env.caller, scope, role);
  return { repo: c.var.repo, caller, user: caller.user };
}

export const getScope = (issue: Issue): Scope => (isPull(issue) ? "pull_requests" : "issues");

export function requireIssuesEnabled(repo: Repo) {
  if (repo.issuesDisabled) throw new ApiError(410, "Issues are disabled for this repo");
}

/** The issue that the path names. A pull request is an issue too. */
export function requireIssue(c: Call) {
  const issue = orThrow(c.var.repo.issues.find(({ number }) => String(number) === c.req.param("number")));
  authorizeRead(c, getScope(issue));
  if (!isPull(issue)) requireIssuesEnabled(c.var.repo);
  if (issue.deleted) throw new ApiError(410, "This issue was deleted");
  return issue;
}

export function requirePull(c: Call) {
  const pulls = listPulls(authorizeRead(c, "pull_requests"));
  return orThrow(pulls.find(({ number }) => String(number) === c.req.param("number")));
}

export const requireById = <T extends { id: number }>(c: Call, items: T[]) =>
  orThrow(items.find(({ id }) => String(id) === c.req.param("id")));

export const requireCommit = (repo: Repo, name: string) =>
  orThrow(resolveCommit(repo, name), `No commit found for SHA: ${name}`, 422);

/** Authors may change their own posts; anyone else needs the role. */
export const roleUnlessAuthor = (c: Call, post: Pick<Issue, "user">, role: Role): Role =>
  post.user === c.env.caller?.user ? "read" : role;

export function requireRefs(repo: Repo) {
  const refs = listRefsUnder(repo);
  if (refs.size === 0) throw new ApiError(409, "Git Repository is empty.");
  return refs;
}
