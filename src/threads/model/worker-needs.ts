import type { Issue, Thread } from "./documents.ts";

/** A worker needs the repository's tags, and those of the thread's task or delegation. */
export const getRequiredTags = (config: Pick<Issue["config"], "runs-on">, thread?: Thread) => [
  ...new Set([
    ...config["runs-on"],
    ...(thread?.planTask?.["runs-on"] ?? []),
    ...(thread?.delegation?.tags ?? []),
  ]),
];

export const buildWorkerNeeds = (tags: string[], harness?: string) => [
  ...tags.map((tag) => `tag:${tag}`),
  ...(harness ? [`harness:${harness}`] : []),
];

/** The worker that last had its worktree. */
export const getLastWorker = ({ runs }: Thread) => runs.findLast(({ where }) => where)?.where?.worker;
