import { getVerdictKind } from "../../../checks/verdict.ts";
import { countTokens, DAY_MS, type Usage } from "../../model/usage.ts";
import { hasEnded, listRoundEntries } from "../../repository/landings.ts";
import { PROBLEMS, UNDER_WAY } from "../../wording/digest/problems.ts";
import type { Digest, Need } from "./contract.ts";
import { type CiProgress, getVerdict, type Judgement, judgePull } from "./judge.ts";
import { findThreadProblem, toNeed, toPlainReason } from "./needs.ts";
import { type KnownPull, listKnownPulls, type PullFacts } from "./pulls.ts";

export interface DigestFacts extends PullFacts {
  since: number;
  until: number;
  /** What was spent between those two times. */
  cost: Usage | undefined;
  /** By PR, for those of `listAwaitingCi`, if the reader can ask GitHub. */
  ci?: Map<number, CiProgress>;
}

/** Where no digest was posted before. Spending is kept by UTC day, so this is the start of yesterday. */
export const getDefaultStart = (now: number) => now - (now % DAY_MS) - DAY_MS;

/** The landing queue's present round, the rest of that queue, and then the others as `/land all` would take them. */
function inLandingOrder(pulls: KnownPull[], { document }: PullFacts): KnownPull[] {
  const queued = (document?.queues ?? []).flatMap((queue) => [
    ...queue.entries.filter(({ state }) => state.is === "enqueued"),
    ...listRoundEntries(queue),
    ...queue.entries.filter((entry) => !hasEnded(entry)),
  ]);
  const byNumber = new Map(pulls.map((pull) => [pull.number, pull]));
  const ordered: KnownPull[] = [];
  function add(number: number): void {
    const pull = byNumber.get(number);
    if (!pull) return;
    byNumber.delete(number);
    for (const below of pull.after) add(below);
    ordered.push(pull);
  }
  for (const { number } of [...queued, ...pulls]) add(number);
  return ordered;
}

function listThreadNeeds({ issues, open }: PullFacts): Need[] {
  const isOpen = (number: number) => open?.some((pull) => pull.number === number) ?? true;
  return issues.flatMap((issue) =>
    issue.threads.flatMap((thread) => {
      const { pull, name, task } = thread;
      const problem = findThreadProblem(thread);
      const on = pull?.state === "open" && isOpen(pull.number) ? pull.number : issue.key.number;
      return problem ? toNeed(problem, { on, title: name ?? task.title, issue, thread }) : [];
    }),
  );
}

function listLanded({ issues, document, since, until }: DigestFacts): Digest["landed"] {
  const ofThreads = issues.flatMap(({ threads }) =>
    threads.flatMap(({ id, name, task, pull, hold }) =>
      pull && hold?.state === "settled" && hold.why === "merged"
        ? { pull: pull.number, title: name ?? task.title, thread: id, at: hold.since }
        : [],
    ),
  );
  const ofPeople = (document?.departures ?? []).flatMap(({ number, title = "", at, why }) =>
    why === undefined && !ofThreads.some(({ pull }) => pull === number) ? { pull: number, title, at } : [],
  );
  return [...ofThreads, ...ofPeople]
    .filter(({ at }) => at > since && at <= until)
    .toSorted((one, other) => one.at - other.at || one.pull - other.pull);
}

/** A PR that passes is ready only if all below it are, and no alternative to it is. */
function judgeAmong(pull: KnownPull, own: Judgement, ready: KnownPull[]): Judgement {
  if (!("ready" in own)) return own;
  const { after, thread } = pull;
  const below = after.find((number) => !ready.some((other) => other.number === number));
  if (below !== undefined) return { underWay: UNDER_WAY.stacked(below) };
  const rival = thread && ready.find((other) => other.thread?.family === thread.family);
  return rival && !after.includes(rival.number) ? { problem: PROBLEMS.alternative(rival.number) } : own;
}

/** The PRs that are ready unless their CI says otherwise. A landing queue looks at that itself. */
export const listAwaitingCi = (facts: PullFacts) =>
  listKnownPulls(facts).filter((pull) => !pull.entry && "ready" in judgePull(pull, facts.document));

/** What the digest's comment and `coppice status` show of one repository. */
export function buildDigest(facts: DigestFacts): Digest {
  const { document, since, cost } = facts;
  const digest: Digest = {
    since,
    ready: [],
    needs: listThreadNeeds(facts),
    underWay: [],
    landed: listLanded(facts),
    cost: cost && (countTokens(cost) > 0 || cost.dollars) ? cost : undefined,
  };
  const ready: KnownPull[] = [];
  for (const pull of inLandingOrder(listKnownPulls(facts), facts)) {
    const { number, title, head, after, issue, thread } = pull;
    if (digest.needs.some(({ on }) => on === number) && thread) continue;
    const name = { pull: number, title, thread: thread?.id };
    const judged = judgeAmong(pull, judgePull(pull, document, facts.ci?.get(number)), ready);
    if ("problem" in judged) {
      digest.needs.push(toNeed(judged.problem, { on: number, title, issue, thread }));
    } else if ("underWay" in judged) {
      digest.underWay.push({ ...name, why: toPlainReason(judged.underWay, issue) });
    } else {
      const verdict = getVerdict(pull);
      const isProved = verdict !== undefined && getVerdictKind(verdict) === "proved";
      const { base } = digest.ready.find((other) => after.includes(other.pull)) ?? pull;
      digest.ready.push({ ...name, base, head, after, status: judged.ready, isProved });
      ready.push(pull);
    }
  }
  digest.ready.sort((one, other) => one.base.localeCompare(other.base));
  digest.needs.sort((one, other) => one.on - other.on);
  return digest;
}
