import { type Aside, asideSchema, type Run, type Work } from "../../threads/model/documents.ts";
import { cut } from "../../text/cut.ts";
import { type Job, Stuck } from "../job.ts";
import { concealerOf, secretsOf } from "../repo/secrets.ts";
import type { Site } from "./stored-work.ts";

const MAX_NAME_LENGTH = 250;
/** `git stash --all` holds the dependencies, which must not use up the room for the work. */
const MAX_KEPT_BYTES = 2 ** 20;

/** What is too large to keep, or is gone, is still named, and must not cost the run its work. */
function unlessStuck(error: unknown): void {
  if (!(error instanceof Stuck)) throw error;
}

/** Saves stashes and branches where any worker finds them, and gives them as people may read them. */
export async function keepAside(site: Site, aside: Aside[], head: string, base: string): Promise<Aside[]> {
  if (aside.length === 0) return [];
  const conceal = concealerOf(await secretsOf(site));
  const shown = (text: string) => cut(conceal(text), MAX_NAME_LENGTH, "start").replaceAll("\n", " ");
  for (const { commit } of aside) {
    const work = { head: commit, files: commit };
    const bundle = (await site.mirror.has(commit)) ? await site.mirror.pack(work, head) : undefined;
    if (bundle && bundle.length <= MAX_KEPT_BYTES) await site.keep(work, base).catch(unlessStuck);
  }
  return aside.map((one) => ({ ...one, name: shown(one.name), paths: one.paths.map(shown) }));
}

/** The key names the files, so that a crash between two writes cannot pair them with another checkpoint's list. */
const memoKey = ({ issue, thread }: Job, run: Run, { files }: Work) =>
  `aside:${issue.key.repo}:${thread.id}:${run.number}:${files}`;

/** Comes before the checkpoint of `work` is stored. */
export async function keepCheckpointAside(site: Site, run: Run, work: Work, aside: Aside[]): Promise<void> {
  const { job } = site;
  const kept = await keepAside(site, aside, work.head, job.thread.base.commit ?? run.from);
  await job.engine.memos.set(memoKey(job, run, work), kept);
}

/** Nothing if the run's checkpoints never had anything aside. */
export const readCheckpointAside = (job: Job, run: Run, work: Work): Promise<Aside[] | undefined> =>
  job.engine.memos.get(memoKey(job, run, work), asideSchema.array());

/** Those that this worker's mirror has or can get. */
export async function restoreAside(site: Site): Promise<Aside[]> {
  const restored = [];
  for (const one of site.job.thread.worktree.aside ?? []) {
    await site.restore({ head: one.commit, files: one.commit }).catch(unlessStuck);
    if (await site.mirror.has(one.commit)) restored.push(one);
  }
  return restored;
}
