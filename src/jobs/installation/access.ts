import { repositoryEffect } from "../effect.ts";

/** Records that the App has lost a repository or has it again, and tells its open issues. */
export const accessEffect = repositoryEffect<"access">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  async run(job, { installation, lost }) {
    const { engine, claim } = job;
    await engine.knownRepositories.setLost(claim.key.repo, lost);
    for (const { key } of await engine.store.list(claim.key.repo, 0))
      await job.dispatchTo(key, { type: "access", installation, lost });
    // A digest stops after many failed ticks, and reading the config starts it again.
    if (!lost && job.document?.scheduling?.digest)
      await engine.addEffect(claim.key, {
        effect: { type: "schedules", installation, id: "sync", human: false },
      });
  },
  giveUp: "silently",
});
