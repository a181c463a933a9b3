import { parseDocument } from "yaml";
import { z } from "zod";
import { findCommit } from "../git/history.ts";
import { findInTree, readObject } from "../git/objects.ts";
import { cachedGit, git } from "../git/run.ts";
import type { Repo } from "../state/state.ts";

const FOLDER = ".github/workflows";
const DEFAULT_TYPES = ["opened", "synchronize", "reopened", "checks_requested"];

const list = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const filtersSchema = z.record(z.string(), z.unknown()).pipe(
  z
    .object({
      types: list,
      branches: list,
      "branches-ignore": list,
      tags: list,
      "tags-ignore": list,
      paths: list,
      "paths-ignore": list,
    })
    .partial(),
);

const workflowSchema = z.object({
  name: z.string().optional(),
  on: z.union([
    list.transform((events) => Object.fromEntries(events.map((event) => [event, {}]))),
    z.record(z.string(), filtersSchema.catch({})),
  ]),
  jobs: z.record(z.string(), z.object({ name: z.string().optional() })),
});

/** What a workflow's filters are compared with. */
export interface Trigger {
  event: string;
  action?: string;
  /** The ref that was pushed, or the base of a pull request or a merge group. */
  ref: string;
  /** Absent where path filters do not apply. */
  listPaths?: () => string[];
}

/** The workflows in a tree. A file that is not valid, or has no job, is left out. */
function readWorkflows(repo: Repo, tree: string) {
  const folder = findInTree(repo, tree, FOLDER);
  if (folder?.mode !== "040000") return [];
  const listing = cachedGit(repo, ["ls-tree", folder.sha], git);
  return [...listing.matchAll(/ blob (\w+)\t(.+\.ya?ml)$/gm)].flatMap(([, sha = "", file]) => {
    const document = parseDocument(readObject(repo, "blob", sha).toString());
    const { data } = workflowSchema.safeParse(document.errors.length === 0 && document.toJS());
    const jobs = Object.entries(data?.jobs ?? {}).map(([id, { name }]) => name ?? id);
    const path = `${FOLDER}/${file}`;
    return data && jobs.length > 0 ? { path, name: data.name ?? path, on: data.on, jobs } : [];
  });
}

/** These are no globs: `?` and `+` repeat the character before them, as in a regular expression. */
function toRegExp(pattern: string) {
  const wildcards: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*" };
  const source = pattern.replaceAll(/\\.|\*\*\/?|\*|^[?+]|[.^$(){}|]/g, (token) =>
    token.startsWith("\\") ? token : (wildcards[token] ?? `\\${token}`),
  );
  return new RegExp(`^${source}$`);
}

/** The last pattern that matches decides. One that starts with `!` excludes. */
const matches = (patterns: string[], name: string) =>
  patterns.findLast((pattern) => toRegExp(pattern.replace(/^!/, "")).test(name))?.startsWith("!") === false;

const isAllowed = (name: string, only?: string[], ignored?: string[]) =>
  (!only || matches(only, name)) && !(ignored && matches(ignored, name));

export function passesFilters(filters: z.output<typeof filtersSchema>, { action, ref, listPaths }: Trigger) {
  if (action && !(filters.types ?? DEFAULT_TYPES).includes(action)) return false;
  const [kind, other] = ref.startsWith("refs/tags/")
    ? (["tags", "branches"] as const)
    : (["branches", "tags"] as const);
  const has = (key: "branches" | "tags" | "paths") => key in filters || `${key}-ignore` in filters;
  // A filter for tags alone leaves out every branch, and the other way round.
  if (has(other) && !has(kind)) return false;
  if (!isAllowed(ref.replace(/^refs\/\w+\//, ""), filters[kind], filters[`${kind}-ignore`])) return false;
  if (!listPaths || !has("paths")) return true;
  return listPaths().some((path) => isAllowed(path, filters.paths, filters["paths-ignore"]));
}

export function hasWorkflows(repo: Repo, commit: string) {
  const tree = findCommit(repo, commit)?.tree;
  return tree !== undefined && findInTree(repo, tree, FOLDER) !== undefined;
}

export const listTriggered = (repo: Repo, tree: string, trigger: Trigger) =>
  readWorkflows(repo, tree).filter(({ on }) => {
    const filters = on[trigger.event];
    return filters && passesFilters(filters, trigger);
  });
