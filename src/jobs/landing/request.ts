import type { Performed } from "../../engine/perform.ts";
import { stackOf } from "../../github/open-pulls.ts";
import { compare } from "../../merge/conflicts.ts";
import type { EffectOf } from "../../threads/effects.ts";
import { REPOSITORY } from "../../threads/repositories.ts";
import { stepOf } from "../../threads/state.ts";
import * as words from "../../threads/wording/landing.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import { batchOf } from "../batches/search.ts";
import { batchesOf, type Known, standingOf, survey } from "../batches/survey.ts";
import { type Job, Stuck, type Workshop } from "../job.ts";
import { Site } from "../site.ts";

/** `/land all` waits this long for verdicts that are still to come, and then lands what has passed. */
const PATIENCE = 30 * 60_000;
const { REFUSALS } = words;

/** Works out what `/land` means, pins the heads, and starts the landing. `Stuck` is its refusal. */
export async function requestLanding(
  job: Job,
  workshop: Workshop,
  request: EffectOf<"landing-request">,
): Promise<Performed> {
  const { what, by, place, at } = request;
  const site = await Site.open(job, workshop);
  const { config, defaultBranch } = await site.rules();
  const open = await survey(job);
  const top = open.find(({ number }) => number === request.pull?.number);
  if (request.pull && !top) throw new Stuck(REFUSALS.notOpen(request.pull.number));
  const stack =
    top &&
    stackOf(
      open.filter(({ branch }) => branch !== defaultBranch),
      top,
    );
  const base = stack?.[0].base ?? defaultBranch;

  if (what === "stop") {
    const document = await job.dispatchToRepository({ type: "landing-stop-asked", base, by });
    if (document?.landings.some((landing) => landing.base === base)) return undefined;
    throw new Stuck(REFUSALS.nothingToStop(base));
  }
  const now = await job.engine.now();
  const underWay = await job.engine.repositories.read({ repo: job.issue.key.repo, number: REPOSITORY });
  const id = `${job.issue.key.number}-${request.id}`;
  if (underWay?.landings.some((landing) => landing.base === base && landing.id !== id))
    throw new Stuck(words.busy(base));

  let pulls: Known[] = stack ?? [];
  if (what === "all") {
    const members = batchesOf(open, config).get(base) ?? [];
    const undecided = members.some((member) => (standingOf(member)?.kind ?? "outside") === "outside");
    if (undecided && now - at < PATIENCE) return { wait: Math.max(1000, (now - at) / 4) };
    const passes = (member: Known) => standingOf(member)?.kind === "passes" && !member.draft;
    pulls = [
      ...new Set(
        members
          .map((member) => stackOf(members, member))
          .filter((parts) => parts.every(passes))
          .flat(),
      ),
    ];
    if (pulls.length === 0) throw new Stuck(REFUSALS.nothingPasses(base));
  } else if (top?.branch === undefined && top?.head !== request.pull?.commit) {
    throw new Stuck(REFUSALS.moved(request.pull?.number ?? 0));
  }
  for (const { number, draft, thread } of pulls) {
    if (draft) throw new Stuck(REFUSALS.draft(number));
    if (thread && stepOf(thread) !== "idle" && stepOf(thread) !== "held")
      throw new Stuck(REFUSALS.working(number));
  }

  const tip = await site.tipOf(base);
  if (!tip) throw new Stuck(noSuchBase(base));
  if (!request.overlap) {
    const members = pulls.map((pull) => ({
      ...pull,
      on: pulls.find(({ branch }) => branch === pull.base)?.number,
    }));
    const { overlaps } = await compare(await batchOf(site, tip, members));
    if (overlaps.length > 0) throw new Stuck(REFUSALS.overlaps(overlaps, what === "all"));
  }
  const landing = {
    id,
    base,
    by,
    place,
    issue: job.issue.key.number,
    startedAt: now,
    pulls: pulls.map(({ number, head }) => ({ number, head })),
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
