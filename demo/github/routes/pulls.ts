import { Hono, type Context } from "hono";
import { z } from "zod";
import { editText } from "../changes/issues.ts";
import { computeTestMerge } from "../changes/merge.ts";
import { listPullCommits, openPull, retarget, setState } from "../changes/pulls.ts";
import { listPullFiles } from "../git/diff.ts";
import { readCommits } from "../git/commits.ts";
import { listPulls, sameName, type Pull, type Repo } from "../state/state.ts";
import { findStack } from "../state/merges.ts";
import { validationError } from "../api-error.ts";
import {
  parseBody,
  bodyText,
  filterAndSort,
  paginate,
  requirePull,
  authorizeRead,
  titleText,
  roleUnlessAuthor,
  authorizeWrite,
} from "./request.ts";
import type { Api } from "./request.ts";
import { merges } from "./merging/merges.ts";
import { stacks } from "./merging/stacks.ts";
import { listedPullView, pullView } from "../views/pulls.ts";
import { changedFileView, commitView } from "../views/repos.ts";

const pullFields = z.object({ title: titleText, body: bodyText.nullish(), base: z.string() });
const newPull = pullFields.extend({ head: z.string(), draft: z.boolean().default(false) });
const pullChange = pullFields.extend({ state: z.enum(["open", "closed"]) }).partial();

/** Just after a merge, the App still reads the pull request as it was before. */
function withLag(c: Context<Api>, pull: Pull) {
  const { beforeMerge, mergeLagMs, github } = c.var.repo;
  const before = c.env.caller?.user === github.app.bot ? beforeMerge.get(pull) : undefined;
  return before && Date.now() < before.at + mergeLagMs ? before.pull : pull;
}

/** Reads `branch` or `owner:branch`. */
function parseHead(repo: Repo, label: string) {
  const [owner = "", head] = label.split(":");
  if (head === undefined) return { from: repo, head: label };
  const network = [repo, ...repo.github.repos.filter(({ parent }) => parent === repo)];
  return { from: network.find((each) => sameName(each.owner.login, owner)), head };
}

export const pulls = new Hono<Api>().route("/", merges).route("/", stacks);

pulls.get("/pulls", (c) => {
  const repo = authorizeRead(c, "pull_requests");
  const { head: label = "", base } = c.req.query();
  const { from, head } = parseHead(repo, label);
  const all = listPulls(repo).map((pull) => withLag(c, pull));
  const matching = filterAndSort(c, all)
    // GitHub ignores a `head` that lacks its `owner:`.
    .filter((pull) => !label.includes(":") || (pull.head.repo === from && pull.head.ref === head))
    .filter((pull) => !base || pull.base.ref === base);
  return c.json(paginate(c, matching).map((pull) => listedPullView(repo, pull)));
});

pulls.post("/pulls", (c) => {
  const { repo, user } = authorizeWrite(c, "pull_requests", "read");
  const request = parseBody(c, newPull);
  const { from, head } = parseHead(repo, request.head);
  if (!from) throw validationError("PullRequest", { field: "head", code: "invalid" });
  return c.json(pullView(repo, openPull(repo, user, { ...request, from, head })), 201);
});

// The first read after a change says `mergeable: null` and starts the test merge, as GitHub's does.
pulls.get("/pulls/:number", (c) => {
  const pull = requirePull(c);
  const view = pullView(c.var.repo, withLag(c, pull));
  if (!pull.closed && !pull.testMerge) computeTestMerge(c.var.repo, pull);
  return c.json(view);
});

pulls.patch("/pulls/:number", (c) => {
  const pull = requirePull(c);
  const { state, ...change } = parseBody(c, pullChange);
  const role = Object.keys(change).length > 0 ? "write" : "triage";
  const { repo, user } = authorizeWrite(c, "pull_requests", roleUnlessAuthor(c, pull, role));
  editText(repo, user, pull, change);
  if (state) setState(repo, user, pull, state);
  // The other fields have been applied by now, and an unchanged base is refused too.
  if (change.base !== undefined && findStack(repo, pull)) {
    const message = "Cannot change the base branch because the pull request is part of a stack.";
    throw validationError("PullRequest", { field: "base", code: "invalid", message });
  }
  if (change.base !== undefined) retarget(repo, user, pull, change.base);
  return c.json(pullView(repo, pull));
});

pulls.get("/pulls/:number/files", (c) => {
  const { repo } = c.var;
  const pull = requirePull(c);
  const files = paginate(c, listPullFiles(repo, pull).slice(0, 3000));
  return c.json(files.map((file) => changedFileView(repo, pull.head.sha, file)));
});

pulls.get("/pulls/:number/commits", (c) => {
  const { repo } = c.var;
  const shas = paginate(c, listPullCommits(repo, requirePull(c)).slice(0, 250));
  return c.json(readCommits(repo, shas).map((commit) => commitView(repo, commit)));
});
