import { z } from "zod";
import type { RepositoryConfig } from "../../config/repository.ts";
import type { Performed } from "../../engine/perform.ts";
import { ensureReport } from "../../github/checks.ts";
import { readConfigOf } from "../../github/config.ts";
import { REPORT, reportOf } from "../../threads/wording/batch.ts";
import { digest } from "../digest.ts";
import { elsewhere, type RepositoryJob, type Workshop } from "../job.ts";
import { Site } from "../site.ts";
import { keepReport } from "./report.ts";
import { membersOf, search, type Searched, type Snapshot, snapshotSchema } from "./search.ts";
import { standingIn } from "./standings.ts";
import { batchesOf, isJudged, type Known, survey, whyOutside } from "./survey.ts";
import { showJoined, tell } from "./telling.ts";
import { proverOf, Waiting } from "./trials.ts";

/** A PR outside the batch is told so when it is next touched, so that a new installation writes to no old ones. */
const RECENT = 3600_000;

const progressSchema = z.object({
  /** A search that has started and not ended. */
  started: z.object({ snapshot: snapshotSchema, journal: z.string() }).optional(),
  /** The digest of the last snapshot whose results were published. */
  done: z.string().optional(),
});

/** Verifies each batch of the repository that has changed, and tells every open PR where it stands. */
export async function batches(job: RepositoryJob, workshop: Workshop): Promise<Performed> {
  const pulls = await survey(job);
  const config = pulls.length > 0 ? await configOf(job) : undefined;
  if (!config?.together.enabled) return undefined;
  const moved = elsewhere(workshop, config["runs-on"]);
  if (moved) return moved;

  const landings = job.document?.landings ?? [];
  const now = await job.engine.now();
  for (const pull of pulls) {
    const text = whyOutside(pull, pulls, config);
    if (!text || isLanding(job, pull) || (!pull.issue && now - pull.updatedAt > RECENT)) continue;
    await tell(job, pull, { head: pull.head, kind: "outside", gist: text, text, detail: "" }, config);
  }

  const waits: number[] = [];
  let site: Site<RepositoryJob> | undefined;
  for (const [base, members] of batchesOf(pulls, config)) {
    // Between the merges of a landing, the base is not what it is meant to become.
    if (landings.some((one) => one.base === base && one.pulls.some(({ merged }) => merged))) continue;
    for (const member of members) await showJoined(job, member, config);
    site ??= await Site.open(job, workshop);
    try {
      if (!(await verifyBatch(site, base, members, config))) waits.push(0);
    } catch (error) {
      if (!(error instanceof Waiting)) throw error;
      waits.push(error.wait);
    }
  }
  return waits.length > 0 ? { wait: Math.min(...waits) } : undefined;
}

/** A landing gives its own PRs their checks. */
function isLanding({ document }: RepositoryJob, { number }: Known): boolean {
  const parts = document?.landings.flatMap(({ pulls, integration }) => [...pulls, integration]) ?? [];
  return parts.some((part) => part?.number === number);
}

/** A file with mistakes is reported to whoever starts a thread. No batch is verified by it. */
async function configOf(job: RepositoryJob): Promise<RepositoryConfig | undefined> {
  const reading = await readConfigOf(await job.repository());
  return "config" in reading ? reading.config : undefined;
}

/** False when it finished a search that had started on an older snapshot, so that another is due. */
async function verifyBatch(
  site: Site<RepositoryJob>,
  branch: string,
  pulls: Known[],
  config: RepositoryConfig,
): Promise<boolean> {
  const { engine, task } = site.job;
  const rules = await site.rules();
  const commit = branch === rules.defaultBranch ? rules.defaultTip : await site.tipOf(branch);
  if (!commit) return true;
  const prover = await proverOf(site, rules, branch);
  const present = {
    base: { branch, commit },
    ...membersOf(pulls, config),
    prover,
    mostRuns: config.together["max-runs"],
  };
  // The checks that a landing gave are replaced once it has ended.
  const landed = site.job.document?.landingsEnded;
  const identity = (snapshot: Snapshot) => digest([snapshotSchema.parse(snapshot), landed]);

  const memo = `batch:${task.key.repo}:${branch}`;
  const { started, done } = (await engine.memos.get(memo, progressSchema)) ?? {};
  const told = pulls.every((pull) => isLanding(site.job, pull) || isJudged(pull));
  if (!started && done === identity(present) && told) return true;
  const { snapshot, journal } = started ?? { snapshot: present, journal: task.lease.token };
  if (!started) await engine.memos.set(memo, { started: { snapshot, journal } }, 7 * 24 * 3600);

  const searched = await search(site, snapshot, journal, config).catch(async (error: unknown) => {
    // A snapshot that cannot be searched, as when one of its commits is gone, must not hold up the next.
    if (task.tries > 3 && !(error instanceof Waiting)) await engine.memos.set(memo, {});
    throw error;
  });
  await publish(site, snapshot, searched, config);
  await searched.remember();
  await engine.memos.set(memo, { done: identity(snapshot) });
  return identity(snapshot) === identity(present);
}

async function publish(
  site: Site<RepositoryJob>,
  snapshot: Snapshot,
  searched: Searched,
  config: RepositoryConfig,
): Promise<void> {
  const rows = [];
  for (const member of snapshot.members) {
    rows.push({ number: member.number, standing: await standingIn(site, snapshot, searched, member) });
  }
  const output = reportOf(snapshot.base, rows, searched.proof);
  const url = await ensureReport(site.repository, { name: REPORT, commit: snapshot.base.commit, output });

  const now = await survey(site.job);
  await keepReport(site.job, { snapshot, searched, rows, pulls: now });
  site.job.document = await site.job.engine.repositories.read(site.job.task.key);
  const unmoved = (number: number) => {
    const { head } = snapshot.members.find((member) => member.number === number) ?? {};
    return now.find((pull) => pull.number === number && pull.head === head && !whyOutside(pull, now, config));
  };
  for (const { number, standing } of rows) {
    const pull = unmoved(number);
    const other = standing.repair?.pull;
    // A verdict against a PR that has moved on is no ground for a repair. The next search decides.
    if (!pull || isLanding(site.job, pull) || (other !== undefined && !unmoved(other))) continue;
    const text = url
      ? `${standing.text}\n\nThe [batch report](${url}) lists all that take part.`
      : standing.text;
    await tell(site.job, pull, { ...standing, text }, config);
  }
}
