import type { Thread } from "../threads/documents.ts";
import type { CaughtUp } from "../threads/inputs.ts";
import { FRESH_BUT_SHARED, noSuchBase } from "../threads/wording/notices.ts";
import { catchUp } from "./catch-up.ts";
import { Stuck } from "./job.ts";
import type { Rules, Site } from "./site.ts";

export interface StartingPoint extends CaughtUp {
  base: Required<Thread["base"]>;
}

/** The thread's base, looked up if it has none yet, with the branch's tip as it is now. */
export async function baseOf(site: Site, rules: Rules): Promise<StartingPoint["base"] & { tip: string }> {
  const { base, work } = site.job.thread;
  const branch = base.branch ?? rules.defaultBranch;
  const tip = (branch === rules.defaultBranch ? rules.defaultTip : await site.tipOf(branch)) ?? base.commit;
  if (!tip) throw new Stuck(noSuchBase(branch));
  if (work) await site.restore(work);
  const commit = base.commit ?? (work && (await site.mirror.mergeBase(tip, work.head))) ?? tip;
  await site.restore({ head: commit, files: commit });
  return { branch, commit, tip };
}

/** The commit and files that the next run begins with. Nothing when the thread has other things to do first. */
export async function startingPoint(
  site: Site,
  rules: Rules,
  fresh: boolean,
): Promise<StartingPoint | undefined> {
  const { tip, ...base } = await baseOf(site, rules);
  const { work } = site.job.thread;
  const onBase = { work: { head: tip, files: tip }, shared: false, base: { ...base, commit: tip } };
  if (!work) return onBase;
  const current = await catchUp(site, work);
  if (!current || !fresh) return current && { ...current, base };
  if (current.shared) throw new Stuck(FRESH_BUT_SHARED, { dropFresh: true });
  if (!current.pushed) return onBase;

  // Pushes are fast-forward only, so starting over is one more commit.
  const { mirror, author } = site;
  const parents = (await mirror.isAncestor(tip, current.pushed)) ? [current.pushed] : [current.pushed, tip];
  const head = await mirror.commit(
    tip,
    parents,
    `Restore the files of ${base.branch}, to start afresh`,
    author,
  );
  await site.keep({ head, files: head }, tip);
  return { ...onBase, work: { head, files: head }, pushed: current.pushed };
}
