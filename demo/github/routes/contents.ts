import { rmSync } from "node:fs";
import { join, posix } from "node:path";
import { Hono } from "hono";
import { z } from "zod";
import { notForAppsError } from "../rules/access.ts";
import { moveRef } from "../changes/refs.ts";
import { cachedGit, git, runGit } from "../git/run.ts";
import { listBranches, ZERO_SHA } from "../git/refs.ts";
import { findInTree, readObject, writeObject } from "../git/objects.ts";
import { findCommit, resolveCommit } from "../git/history.ts";
import { readCommit, toAuthor, writeCommit } from "../git/commits.ts";
import type { Repo } from "../state/state.ts";
import { explainRefRefusal } from "../rules/pushes.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { parseBody, authorizeRead, authorizeWrite, type Api } from "./request.ts";
import { repoApiUrl, commitView, encodePath, repoPageUrl } from "../views/repos.ts";

const MAX_INLINE_BYTES = 1024 * 1024;
const SYMLINK_MODE = "120000";
const KINDS: Record<string, string> = { "040000": "tree", "160000": "commit" };

type Entry = ReturnType<typeof listTree>[number];

const isPlainPath = (path: string) => path.split("/").every((part) => !/^(\.{0,2}|\.git)$/i.test(part));

/** The entries of a folder. `path` is empty, or ends with a slash. */
function listTree(repo: Repo, commit: string, path: string) {
  const rows = cachedGit(repo, ["ls-tree", "-z", "--long", commit, "--", path || "."], git).split("\0");
  return rows.filter(Boolean).map((row) => {
    const [mode = "", kind, sha = "", size] = row.split(/\s+/, 4);
    return { mode, kind, sha, size: Number(size) || 0, path: row.slice(row.indexOf("\t") + 1) };
  });
}

const readBlob = (repo: Repo, { sha }: Pick<Entry, "sha">) => readObject(repo, "blob", sha);

function findEntry(repo: Repo, commit: string, path: string): Entry | undefined {
  const entry = isPlainPath(path)
    ? findInTree(repo, orThrow(findCommit(repo, commit)).tree, path)
    : undefined;
  if (!entry) return undefined;
  const kind = KINDS[entry.mode] ?? "blob";
  return { ...entry, kind, path, size: kind === "blob" ? readBlob(repo, entry).length : 0 };
}

function entryView(repo: Repo, commit: string, { kind, sha, size, path }: Entry) {
  const self = `${repoApiUrl(repo)}/contents/${encodePath(path)}?ref=${commit}`;
  const html = `${repoPageUrl(repo)}/blob/${commit}/${encodePath(path)}`;
  const object = `${repoApiUrl(repo)}/git/${kind}s/${sha}`;
  return {
    type: kind === "tree" ? "dir" : "file",
    name: posix.basename(path),
    path,
    sha,
    size,
    url: self,
    html_url: html,
    git_url: object,
    download_url: kind === "blob" ? `${repoPageUrl(repo)}/raw/${commit}/${encodePath(path)}` : null,
    _links: { self, html, git: object },
  };
}

/** GitHub answers for a link to a file in the repository with that file. */
function followLink(repo: Repo, commit: string, entry: Entry) {
  if (entry.mode !== SYMLINK_MODE) return entry;
  const target = findEntry(
    repo,
    commit,
    posix.join(posix.dirname(entry.path), readBlob(repo, entry).toString()),
  );
  return target?.kind === "blob" ? target : entry;
}

function writeTreeWith(
  repo: Repo,
  parent: string | undefined,
  { mode, sha, path }: Pick<Entry, "mode" | "sha" | "path">,
) {
  const env = { GIT_INDEX_FILE: join(repo.gitDir, "contents-index") };
  try {
    if (parent) git(repo, ["read-tree", parent], { env });
    const { status } = runGit(repo, ["update-index", "--add", "--cacheinfo", mode, sha, path], { env });
    if (status !== 0) throw new ApiError(422, "path cannot hold a file");
    return git(repo, ["write-tree"], { env });
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

const fileWrite = z.object({
  message: z.string(),
  content: z
    .string()
    .transform((text) => text.replaceAll("\n", ""))
    .pipe(z.base64()),
  branch: z.string().optional(),
  sha: z.string().optional(),
});

export const contents = new Hono<Api>();

contents.on("GET", ["/contents", "/contents/:path{.+}"], (c) => {
  const repo = authorizeRead(c, "contents");
  if (listBranches(repo).size === 0) throw new ApiError(404, "This repository is empty.");
  const ref = c.req.query("ref") || repo.defaultBranch;
  const commit = orThrow(resolveCommit(repo, ref), `No commit found for the ref ${ref}`);
  const path = c.req.param("path") ?? "";
  const entry = path ? followLink(repo, commit, orThrow(findEntry(repo, commit, path))) : undefined;
  if (!entry || entry.kind === "tree") {
    const entries = listTree(repo, commit, path && `${path}/`).slice(0, 1000);
    return c.json(entries.map((each) => entryView(repo, commit, each)));
  }
  const bytes = readBlob(repo, entry);
  if (/vnd\.github(\.v3)?\.raw/.test(c.req.header("Accept") ?? "")) {
    return c.body(new Uint8Array(bytes), 200, {
      "Content-Type": "application/vnd.github.raw; charset=utf-8",
    });
  }
  const inline = bytes.length <= MAX_INLINE_BYTES;
  const content = inline ? bytes.toString("base64").replaceAll(/.{1,60}/g, "$&\n") : "";
  return c.json({ ...entryView(repo, commit, entry), encoding: inline ? "base64" : "none", content });
});

contents.put("/contents/:path{.+}", (c) => {
  const { repo, caller, user } = authorizeWrite(c, "contents", "write");
  const path = c.req.param("path");
  const { branch = repo.defaultBranch, ...request } = parseBody(c, fileWrite);
  if (!isPlainPath(path)) throw new ApiError(422, "path contains a malformed path component");
  const mayChangeWorkflows = !caller.grant || caller.grant.permissions.workflows === "write";
  if (!mayChangeWorkflows && path.startsWith(".github/workflows/"))
    throw notForAppsError("workflows", "write");
  const branches = listBranches(repo);
  const parent =
    branches.size === 0 ? undefined : orThrow(branches.get(branch), `Branch ${branch} not found`);
  const old = parent ? findEntry(repo, parent, path) : undefined;
  if (old && !request.sha) throw new ApiError(422, `Invalid request.\n\n"sha" wasn't supplied.`);
  if (old && request.sha !== old.sha) throw new ApiError(409, `${path} does not match ${request.sha}`);

  const blob = writeObject(repo, "blob", Buffer.from(request.content, "base64"));
  const tree = writeTreeWith(repo, parent, { mode: old?.mode ?? "100644", sha: blob, path });
  const parents = parent ? [parent] : [];
  const sha = writeCommit(repo, { tree, parents, message: request.message, author: toAuthor(user) });
  const refusal = explainRefRefusal(repo, user, {
    ref: `refs/heads/${branch}`,
    before: parent ?? ZERO_SHA,
    after: sha,
  });
  if (refusal) throw new ApiError(409, `Could not write the file: ${refusal}`);
  moveRef(repo, user, `refs/heads/${branch}`, sha);
  const { commit, node_id, html_url, parents: links } = commitView(repo, readCommit(repo, sha));
  const content = entryView(repo, sha, orThrow(findEntry(repo, sha, path)));
  return c.json({ content, commit: { ...commit, sha, node_id, html_url, parents: links } }, old ? 200 : 201);
});
