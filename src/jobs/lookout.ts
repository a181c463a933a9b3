import type { Run } from "../threads/documents.ts";
import { activeRun, threadOf } from "../threads/state.ts";
import type { Site } from "./site.ts";

/** Compares a running agent's files with those of the other agents at work, and warns both of a collision. */
export async function compare(site: Site, run: Run, files: string): Promise<void> {
  const { job, mirror, author } = site;
  const { engine, issue } = job;
  const { id, family, base } = job.thread;
  const from = base.commit ?? run.from;
  const bundle = await site.pack({ head: run.from, files }, from);
  if (bundle) await engine.archive(issue.key, id).putSnapshot(bundle);
  const document = await job.dispatchToRepository({ type: "snapshot", thread: id, files });
  const pathsOf = async (one: string, other: string) =>
    (await mirror.changes(one, other)).flatMap(({ path, from: old }) => [path, old]);

  for (const snapshot of document?.snapshots ?? []) {
    const key = { repo: issue.key.repo, number: parseInt(snapshot.thread) };
    const other = threadOf(await engine.store.read(key), snapshot.thread);
    if (!other?.base.commit || !activeRun(other)) {
      await job.dispatchToRepository({ type: "snapshot", thread: snapshot.thread });
      continue;
    }
    if (other.family === family || other.base.branch !== base.branch) continue;
    if (!(await mirror.has(snapshot.files))) {
      const theirs = await engine.archive(key, other.id).snapshot();
      await site.restore({ head: other.base.commit, files: other.base.commit });
      if (theirs) await mirror.unpack(theirs);
      // It has made a newer snapshot since, and compares that one itself.
      if (!(await mirror.has(snapshot.files))) continue;
    }
    const merged = await mirror.merge(files, snapshot.files, "Trial", author);
    if (!("conflicts" in merged)) continue;
    // The two may have begun on different commits of the base, whose changes are neither's doing.
    const [mine, others] = [await pathsOf(from, files), await pathsOf(other.base.commit, snapshot.files)];
    const both = merged.conflicts.filter((path) => mine.includes(path) && others.includes(path)).slice(0, 20);
    if (both.length === 0) continue;
    await job.dispatch({ type: "collided", thread: id, other: other.id, files: both });
    await job.dispatchTo(key, { type: "collided", thread: other.id, other: id, files: both });
  }
}
