import type { Issue, Thread } from "./documents.ts";

/** A worker needs the repository's tags, and those of the thread's task or delegation. */
export const tagsOf = (config: Pick<Issue["config"], "runs-on">, thread?: Thread) => [
  ...new Set([
    ...config["runs-on"],
    ...(thread?.planTask?.["runs-on"] ?? []),
    ...(thread?.delegation?.tags ?? []),
  ]),
];

export const needsOf = (tags: string[], harness?: string) => [
  ...tags.map((tag) => `tag:${tag}`),
  ...(harness ? [`harness:${harness}`] : []),
];

/** The worker that last had its worktree. */
export const lastWorkerOf = ({ runs }: Thread) => runs.findLast(({ where }) => where)?.where?.worker;
