import { cachedGit, git } from "./run.ts";
import { ZERO_SHA } from "./refs.ts";
import { mergeBase } from "./history.ts";
import type { Pull, Repo } from "../state/state.ts";
import type { Anchor } from "../state/posts.ts";

const statuses: Record<string, string> = { A: "added", D: "removed", R: "renamed", T: "changed" };

export type ChangedFile = ReturnType<typeof changedFiles>[number];

export function changedFiles(repo: Repo, from: string, to: string) {
  const output = cachedGit(repo, ["diff", "--raw", "-z", "--no-abbrev", "--patch", "-M", from, to], git);
  const end = output.indexOf("\0\0");
  const raw = output.slice(0, end + 1);
  // A file whose type changed has two patches under one heading; keyed by heading, they count once.
  const sections = output
    .slice(end + 2)
    .split(/(?:^|\n)diff --git /)
    .slice(1);
  const patches = [...new Map(sections.map((text) => [text.split("\n", 1)[0], text])).values()];
  const entries = raw.split("\0");
  return patches.map((text) => {
    const [, , oldSha, newSha, kind = ""] = (entries.shift() ?? "").split(" ");
    const previous = kind.startsWith("R") ? entries.shift() : undefined;
    const patch = /\n(@@ .*)/s.exec(text)?.[1];
    const count = (sign: string) => patch?.split("\n").filter((line) => line.startsWith(sign)).length ?? 0;
    return {
      sha: newSha === ZERO_SHA ? oldSha : newSha,
      filename: entries.shift() ?? "",
      previous_filename: previous,
      status: statuses[kind.charAt(0)] ?? "modified",
      additions: count("+"),
      deletions: count("-"),
      patch,
    };
  });
}

export function listPullFiles(repo: Repo, pull: Pick<Pull, "base" | "head">, head = pull.head.sha) {
  return changedFiles(repo, mergeBase(repo, pull.base.sha, head) ?? pull.base.sha, head);
}

const hunkHeading = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** Where a line is in a patch, and its hunk down to that line. Undefined when the patch does not show it. */
export function locateLine(patch: string, side: Anchor["side"], line: number) {
  const rows = patch.split("\n");
  let current = 0;
  let hunkStart = 0;
  for (const [position, row] of rows.entries()) {
    const heading = hunkHeading.exec(row);
    if (heading) {
      current = Number(heading[side === "LEFT" ? 1 : 3]);
      hunkStart = position;
    } else if (row.startsWith(" ") || row.startsWith(side === "LEFT" ? "-" : "+")) {
      if (current++ === line) return { position, diffHunk: rows.slice(hunkStart, position + 1).join("\n") };
    }
  }
  return undefined;
}

/** The lines that a comment is on at the pull request's head. Both are null once it is outdated. */
export function getCurrentLines(repo: Repo, pull: Pull, { commit, path, side, line, startLine }: Anchor) {
  if (commit === pull.head.sha || side === "LEFT") return { line, startLine };
  let shift = 0;
  for (const row of cachedGit(repo, ["diff", "-U0", commit, pull.head.sha, "--", path], git).split("\n")) {
    const heading = hunkHeading.exec(row);
    if (!heading) continue;
    const removed = Number(heading[2] ?? 1);
    const last = Number(heading[1]) + Math.max(removed - 1, 0);
    const first = removed === 0 ? last + 1 : Number(heading[1]);
    if (last < (startLine ?? line)) shift += Number(heading[4] ?? 1) - removed;
    else if (first <= line) return { line: null, startLine: null };
  }
  return { line: line + shift, startLine: startLine === null ? null : startLine + shift };
}
