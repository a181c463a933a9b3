import { LRUCache } from "lru-cache";
import type { Engine } from "../../engine/engine.ts";
import type { Issue } from "../../threads/model/documents.ts";
import { getThreadByPull } from "../../threads/model/state.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import type { BatchesView } from "../../threads/views/batches/contract.ts";
import { viewBatches } from "../../threads/views/batches/view.ts";

interface Reading {
  /** When it was last known to be current, by Redis's clock. */
  at: number;
  revision: string | null;
  /** The document of each open PR, by the PR's number. */
  issues: Map<number, Issue | undefined>;
  view: BatchesView;
}

/** Its size counts open PRs. A reading is kept for five minutes from its first request. */
const readings = new LRUCache<number, Reading>({
  maxSize: 10_000,
  sizeCalculation: ({ issues }) => issues.size + 1,
  ttl: 5 * 60_000,
  ttlAutopurge: true,
  noUpdateTTL: true,
});

/** The documents of the open PRs, of which only those that are new or have changed are read. */
async function readIssues(engine: Engine, repo: number, pulls: number[], changed: number[], last?: Reading) {
  const known = new Map(last?.issues);
  for (const issue of await Promise.all(changed.map((number) => engine.store.read({ repo, number })))) {
    if (!issue) continue;
    // A thread that is reopened may get a new PR, so it is not enough to replace those that it has now.
    for (const [pull, old] of known) if (old?.key.number === issue.key.number) known.delete(pull);
    known.set(issue.key.number, issue);
    for (const { pull } of issue.threads) if (pull) known.set(pull.number, issue);
  }
  const read = async (pull: number) =>
    known.has(pull) ? known.get(pull) : engine.store.read(await engine.findKey(repo, pull));
  return new Map(await Promise.all(pulls.map(async (pull) => [pull, await read(pull)] as const)));
}

/** A repository's batches as they are now. While nothing changes, that costs four small reads, however many PRs are open. */
export async function readBatches(engine: Engine, repo: number): Promise<BatchesView> {
  const last = readings.get(repo);
  // Redis answers in order, so whatever the other three miss has a time of `at` or later.
  const [at, revision, changed, changedDocuments] = await Promise.all([
    engine.now(),
    engine.batchInputs.readRevision(repo),
    last ? engine.store.changedSince(repo, last.at) : [],
    last ? engine.repositories.changedSince(repo, last.at) : [],
  ]);
  if (last?.revision === revision && changed.length + changedDocuments.length === 0) return last.view;

  const [{ pulls: listed, ...settings }, document, reports] = await Promise.all([
    engine.batchInputs.read(repo),
    engine.repositories.read({ repo, number: REPOSITORY }),
    engine.reports.list(repo),
  ]);
  const numbers = listed.map(({ number }) => number);
  const issues = await readIssues(engine, repo, numbers, changed, last);
  const pulls = listed.map((pull) => {
    const issue = issues.get(pull.number);
    return { ...pull, issue, thread: getThreadByPull(issue, pull.number) };
  });
  const view = viewBatches({ ...settings, document, reports, pulls });
  readings.set(repo, { at, revision, issues, view });
  return view;
}

/** A view stays the same object until something changes, so what follows from a part of it is worked out once. */
export function oncePerValue<Value extends object, Rest extends unknown[]>(
  compute: (value: Value, ...rest: Rest) => string,
) {
  const results = new WeakMap<Value, string>();
  return (value: Value, ...rest: Rest): string => {
    const result = results.get(value) ?? compute(value, ...rest);
    results.set(value, result);
    return result;
  };
}
