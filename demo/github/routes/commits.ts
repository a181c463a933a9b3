import { Hono } from "hono";
import { changedFiles } from "../git/diff.ts";
import { mergeBase, readCommit, readCommits, resolveCommit, revList } from "../git/git.ts";
import { found } from "../api-error.ts";
import { type Api, commitNamed, page, reading, refsUnlessEmpty } from "./request.ts";
import { apiUrlOf, changedFileView, commitView, pageOf } from "../views/repos.ts";

const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const mostFiles = 300;
const mostCommits = 250;

export const commits = new Hono<Api>();

commits.get("/commits", (c) => {
  const repo = reading(c, "contents");
  refsUnlessEmpty(repo);
  const { sha = repo.defaultBranch, path } = c.req.query();
  const history = revList(repo, found(resolveCommit(repo, sha)), "--", ...(path ? [path] : [])).reverse();
  return c.json(readCommits(repo, page(c, history)).map((commit) => commitView(repo, commit)));
});

commits.get("/commits/:ref{.+}", (c) => {
  const repo = reading(c, "contents");
  refsUnlessEmpty(repo);
  const commit = readCommit(repo, commitNamed(repo, c.req.param("ref")));
  const files = changedFiles(repo, commit.parents[0] ?? emptyTree, commit.sha).slice(0, mostFiles);
  return c.json({
    ...commitView(repo, commit),
    files: files.map((file) => changedFileView(repo, commit.sha, file)),
  });
});

commits.get("/compare/:range{.+}", (c) => {
  const repo = reading(c, "contents");
  const [from = "", to = ""] = c.req.param("range").split("...");
  const base = found(resolveCommit(repo, from));
  const head = found(resolveCommit(repo, to));
  const shared = found(mergeBase(repo, base, head), `No common ancestor between ${from} and ${to}.`);
  const ahead = revList(repo, `${base}..${head}`);
  const behind = revList(repo, `${head}..${base}`);
  const statuses = ahead.length > 0 ? ["ahead", "diverged"] : ["identical", "behind"];
  const shown = c.req.query("page") || c.req.query("per_page") ? page(c, ahead) : ahead.slice(-mostCommits);
  const html = `${pageOf(repo)}/compare/${base}...${head}`;
  return c.json({
    status: statuses[Math.sign(behind.length)],
    ahead_by: ahead.length,
    behind_by: behind.length,
    total_commits: ahead.length,
    base_commit: commitView(repo, readCommit(repo, base)),
    merge_base_commit: commitView(repo, readCommit(repo, shared)),
    commits: readCommits(repo, shown).map((commit) => commitView(repo, commit)),
    files: changedFiles(repo, shared, head)
      .slice(0, mostFiles)
      .map((file) => changedFileView(repo, head, file)),
    url: `${apiUrlOf(repo)}/compare/${base}...${head}`,
    html_url: html,
    permalink_url: html,
    diff_url: `${html}.diff`,
    patch_url: `${html}.patch`,
  });
});
