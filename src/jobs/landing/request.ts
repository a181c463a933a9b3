import { z } from "zod";
import type { Performed } from "../../engine/perform.ts";
import type { Repository } from "../../github/client.ts";
import { isLongLived, stackOf } from "../../github/open-pulls.ts";
import { compare } from "../../merge/conflicts.ts";
import type { EffectOf } from "../../threads/effects.ts";
import { prerequisitesOf } from "../../threads/plans/tasks.ts";
import { REPOSITORY } from "../../threads/repositories.ts";
import { stepOf } from "../../threads/state.ts";
import * as words from "../../threads/wording/landing.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import { holdsClosed } from "../../threads/wording/plans.ts";
import { batchOf } from "../batches/search.ts";
import { batchesOf, isJudged, type Known, standingOf, survey } from "../batches/survey.ts";
import { proverOf } from "../batches/trials.ts";
import { type Job, Stuck, type Workshop } from "../job.ts";
import { Site } from "../site.ts";

/** `/land all` waits this long for verdicts that are still to come, and then lands what has passed. */
const PATIENCE = 30 * 60_000;
const { REFUSALS } = words;
const pinOf = ({ number, head }: Known) => `${number} ${head}`;

/** The stack ends above a branch that others build on for good, such as one from which releases are merged. */
async function landableStack(
  repository: Repository,
  open: Known[],
  top: Known,
  defaultBranch: string,
): Promise<Known[]> {
  const stack = stackOf(open, top);
  for (const [index, parent] of [...stack.entries()].slice(0, -1).toReversed()) {
    if (!parent.thread && (await isLongLived(repository, parent, defaultBranch)))
      return stack.slice(index + 1);
  }
  return stack;
}

const heldBy = ({ issue, thread }: Known) =>
  (issue && thread ? prerequisitesOf(issue, thread, "all") : []).flatMap(({ pull }) => pull ?? []);

const closedIn = (pull: Known) => heldBy(pull).find(({ state }) => state === "closed");

/** A task is stacked on one of those that it comes after, and holds the commits of the others. They land before it. */
function withPrerequisites(open: Known[], pulls: Known[]): Known[] {
  const before = (pull: Known) =>
    heldBy(pull).flatMap((held) => open.filter(({ number }) => number === held.number));
  const withOwn = (pull: Known) => [
    ...before(pull).toSorted((one, other) => before(one).length - before(other).length),
    pull,
  ];
  return [...new Set(pulls.flatMap(withOwn))];
}

/** Works out what `/land` means, pins the heads, and starts the landing. `Stuck` is its refusal. */
export async function requestLanding(
  job: Job,
  workshop: Workshop,
  request: EffectOf<"landing-request">,
): Promise<Performed> {
  const { what, by, place, at } = request;
  const site = await Site.open(job, workshop);
  const rules = await site.rules();
  const { config, defaultBranch } = rules;
  const open = await survey(job);
  const top = open.find(({ number }) => number === request.pull?.number);
  if (request.pull && !top) throw new Stuck(REFUSALS.notOpen(request.pull.number));
  const stack = top && (await landableStack(site.repository, open, top, defaultBranch));
  const base = stack?.[0]?.base ?? config.base ?? defaultBranch;

  const { engine, issue } = job;
  const [stopMemo, waitMemo] = [`land-stop:${issue.key.repo}:${base}`, `land-wait:${issue.key.repo}:${base}`];
  if (what === "stop") {
    await engine.memos.set(stopMemo, at);
    const document = await job.dispatchToRepository({ type: "landing-stop-asked", base, by });
    const waits = await engine.memos.get(waitMemo, z.boolean());
    if (waits || document?.landings.some((landing) => landing.base === base)) return undefined;
    throw new Stuck(REFUSALS.nothingToStop(base));
  }
  await engine.memos.set(waitMemo, false);
  if (((await engine.memos.get(stopMemo, z.number())) ?? 0) > at) throw new Stuck(REFUSALS.stopped);
  const now = await job.engine.now();
  const underWay = await job.engine.repositories.read({ repo: job.issue.key.repo, number: REPOSITORY });
  const id = `${job.issue.key.number}-${request.id}`;
  if (underWay?.landings.some((landing) => landing.base === base && landing.id !== id))
    throw new Stuck(words.busy(base));

  const prover = await proverOf(site, rules, base);
  if (prover.kind === "none") throw new Stuck(REFUSALS.unprovable(prover.why));

  let pulls = withPrerequisites(open, stack ?? []);
  if (what === "all") {
    const members = batchesOf(open, config).get(base) ?? [];
    // What is opened or pushed while this waits for verdicts was not asked for.
    const pinMemo = `land-pins:${issue.key.repo}:${id}`;
    const pins = (await engine.memos.get(pinMemo, z.array(z.string()))) ?? members.map(pinOf);
    await engine.memos.set(pinMemo, pins, 24 * 3600);
    const asked = (member: Known) => pins.includes(pinOf(member));
    const undecided = members.filter(asked).some((member) => !isJudged(member));
    if (undecided && now - at < PATIENCE) {
      await engine.memos.set(waitMemo, true, 60);
      return { wait: Math.min(15_000, Math.max(1000, (now - at) / 4)) };
    }
    const passes = (member: Known) =>
      asked(member) && standingOf(member)?.kind === "passes" && !member.draft && !closedIn(member);
    pulls = [
      ...new Set(
        members
          .map((member) => withPrerequisites(open, stackOf(members, member)))
          .filter((parts) => parts.every(passes))
          .flat(),
      ),
    ];
    if (pulls.length === 0) throw new Stuck(REFUSALS.nothingPasses(base));
  } else if (top?.branch === undefined && top?.head !== request.pull?.commit) {
    throw new Stuck(REFUSALS.moved(request.pull?.number ?? 0));
  }
  for (const pull of pulls) {
    const { number, draft, thread } = pull;
    const closed = closedIn(pull);
    if (closed) throw new Stuck(holdsClosed(number, closed.number));
    if (draft) throw new Stuck(REFUSALS.draft(number));
    if (thread && stepOf(thread) !== "idle" && stepOf(thread) !== "held")
      throw new Stuck(REFUSALS.working(number));
  }

  const tip = await site.tipOf(base);
  if (!tip) throw new Stuck(noSuchBase(base, rules.config));
  if (!request.overlap) {
    const members = pulls.map((pull) => ({
      ...pull,
      on: pulls.find(({ branch }) => branch === pull.base)?.number,
    }));
    const ordered = pulls.flatMap((pull) =>
      heldBy(pull).map(({ number }) => [`${number}`, `${pull.number}`]),
    );
    const overlaps = (await compare(await batchOf(site, tip, members))).overlaps.filter(
      ({ between }) => !ordered.some((pair) => pair.every((name) => between.includes(name))),
    );
    if (overlaps.length > 0) throw new Stuck(REFUSALS.overlaps(overlaps, what === "all"));
  }
  const landing = {
    id,
    base,
    by,
    place,
    issue: job.issue.key.number,
    startedAt: now,
    pulls: pulls.map((pull) => ({ number: pull.number, head: pull.head, base: pull.base })),
    tip,
    asOne: what === "all" && config.land.as === "integration" && pulls.length > 1,
    said: [],
  };
  await job.dispatchToRepository(
    { type: "landing-asked", landing, started: words.started(landing), busy: words.busy(base) },
    id,
  );
  return undefined;
}
