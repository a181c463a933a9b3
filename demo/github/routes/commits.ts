import { Hono } from "hono";
import { changedFiles } from "../git/diff.ts";
import { listCommitsAhead, mergeBase, resolveCommit, revList } from "../git/history.ts";
import { readCommit, readCommits } from "../git/commits.ts";
import { orThrow } from "../api-error.ts";
import { type Api, requireCommit, paginate, authorizeRead, requireRefs } from "./request.ts";
import { repoApiUrl, changedFileView, commitView, repoPageUrl } from "../views/repos.ts";

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const MAX_FILES = 300;
const MAX_COMMITS = 250;

export const commits = new Hono<Api>();

commits.get("/commits", (c) => {
  const repo = authorizeRead(c, "contents");
  requireRefs(repo);
  const { sha = repo.defaultBranch, path } = c.req.query();
  const history = revList(repo, orThrow(resolveCommit(repo, sha)), "--", ...(path ? [path] : [])).reverse();
  return c.json(readCommits(repo, paginate(c, history)).map((commit) => commitView(repo, commit)));
});

commits.get("/commits/:ref{.+}", (c) => {
  const repo = authorizeRead(c, "contents");
  requireRefs(repo);
  const commit = readCommit(repo, requireCommit(repo, c.req.param("ref")));
  const files = changedFiles(repo, commit.parents[0] ?? EMPTY_TREE, commit.sha).slice(0, MAX_FILES);
  return c.json({
    ...commitView(repo, commit),
    files: files.map((file) => changedFileView(repo, commit.sha, file)),
  });
});

commits.get("/compare/:range{.+}", (c) => {
  const repo = authorizeRead(c, "contents");
  const [from = "", to = ""] = c.req.param("range").split("...");
  const base = orThrow(resolveCommit(repo, from));
  const head = orThrow(resolveCommit(repo, to));
  const shared = orThrow(mergeBase(repo, base, head), `No common ancestor between ${from} and ${to}.`);
  const ahead = listCommitsAhead(repo, head, [base]);
  const behind = listCommitsAhead(repo, base, [head]);
  const statuses = ahead.length > 0 ? ["ahead", "diverged"] : ["identical", "behind"];
  const shown =
    c.req.query("page") || c.req.query("per_page") ? paginate(c, ahead) : ahead.slice(-MAX_COMMITS);
  const html = `${repoPageUrl(repo)}/compare/${base}...${head}`;
  return c.json({
    status: statuses[Math.sign(behind.length)],
    ahead_by: ahead.length,
    behind_by: behind.length,
    total_commits: ahead.length,
    base_commit: commitView(repo, readCommit(repo, base)),
    merge_base_commit: commitView(repo, readCommit(repo, shared)),
    commits: readCommits(repo, shown).map((commit) => commitView(repo, commit)),
    files: changedFiles(repo, shared, head)
      .slice(0, MAX_FILES)
      .map((file) => changedFileView(repo, head, file)),
    url: `${repoApiUrl(repo)}/compare/${base}...${head}`,
    html_url: html,
    permalink_url: html,
    diff_url: `${html}.diff`,
    patch_url: `${html}.patch`,
  });
});
