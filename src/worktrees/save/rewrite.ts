import { firstLine } from "../../text/words.ts";
import type { Author, SaveOptions } from "../contract.ts";
import { parseParents } from "../git/git.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { MARKER } from "./markers.ts";

const MAX_COMMITS = 100;

interface RewriteRequest extends SaveOptions {
  /** The head that the result must descend from. */
  start: string;
  /** The agent's last commit, and the tree of its files. */
  tip: string;
  tree: string;
  author: Author;
  /** The folders among these are copies of the repository, which `git add` takes for submodules. */
  copies: string[];
}

export const readMessage = async ({ git }: BareMirror, commit: string) =>
  (await git.cached(["log", "-1", "--format=%B", commit])).toString();

/** Splits the history of `tips` into the agent's own commits, oldest first with their parents, and those that it merged. */
export async function splitHistory(
  { git }: BareMirror,
  start: string,
  tips: string[],
  others: string[] = [],
) {
  // No ref of the mirror reaches the agent's own commits. A commit that a ref reaches was merged in, and keeps its id.
  const range = [...tips, "--not", start, ...others, "--glob=refs/coppice/*"];
  const lines = tips.every((tip) => tip === start)
    ? []
    : await git.lines(["rev-list", "--reverse", "--topo-order", "--parents", ...range]);
  const own = parseParents(lines);
  const foreign = new Set(
    [...tips, ...[...own.values()].flat()].filter((id) => !own.has(id) && id !== start),
  );
  const independent =
    foreign.size === 0 ? [] : await git.lines(["merge-base", "--independent", start, ...foreign]);
  return { range, own, merged: independent.filter((id) => id !== start) };
}

/** Writes the agent's commits again under our author and with cleaned messages. Returns the thread's new head. */
export async function rewrite(mirror: BareMirror, request: RewriteRequest): Promise<string> {
  const { start, tip, author, message } = request;
  const { git } = mirror;
  const links = request.copies.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
  const commit = async (files: string, parents: string[], text: string) => {
    const tree = links.length > 0 ? await mirror.plumbing.editTree(files, links, []) : files;
    const [only, ...others] = new Set(parents);
    if (only !== undefined && others.length === 0 && (await mirror.tree(only)) === tree) return only;
    return mirror.commit(tree, [...new Set(parents)], request.clean(text).trim() || "Change files", author);
  };
  const { range, own, merged } = await splitHistory(mirror, start, [tip], request.others);

  const tree = message === undefined ? await mirror.tree(tip) : request.tree;
  if (merged.length === 0 && tree === (await mirror.tree(start))) return start;
  // Markers that were committed and then resolved would still be pushed, as history.
  const search = ["log", "-1", "--format=%H", "--diff-merges=first-parent", "-s", `-G${MARKER}`];
  const hadMarkers = async () => own.size > 0 && (await git.line([...search, ...range])) !== "";
  if (own.size > MAX_COMMITS || !(await mirror.isAncestor(start, tip)) || (await hadMarkers())) {
    return commit(tree, [start, ...merged], message ?? (await readMessage(mirror, tip)));
  }

  // A merge that the agent committed with the message that git offered, and left at that, gets the agent's own words.
  async function chooseMessage(id: string): Promise<string> {
    const text = await readMessage(mirror, id);
    const isOffered = id === tip && firstLine(text) === request.merging?.message;
    return isOffered && (await mirror.tree(tip)) === tree ? (message ?? text) : text;
  }
  const rewritten = new Map<string, string>();
  for (const [id, parents] of own) {
    const newParents = parents.map((parent) => rewritten.get(parent) ?? parent);
    rewritten.set(id, await commit(await mirror.tree(id), newParents, await chooseMessage(id)));
  }
  const head = rewritten.get(tip) ?? tip;
  return message === undefined ? head : commit(tree, [head], message);
}
