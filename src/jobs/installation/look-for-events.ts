import { REPOSITORY } from "../../threads/repository/decide.ts";
import { pickIdleRepositories } from "../../threads/repository/polling.ts";
import { appEffect } from "../effect.ts";
import { syncInstallations } from "./sync-installations.ts";

/** Has the repositories reconciled. It runs at the server's start, and then periodically. */
export const lookForEventsEffect = appEffect<"look-for-events">({
  key: "one per document",
  queue: "short",
  priority: "low",
  // No round starts while this one waits for its next try.
  tries: 4,
  withoutAccess: "run",
  async run({ services, claim }, effect) {
    const { engine } = services;
    const { count, poll } = effect;
    const found = await syncInstallations(services, claim, count > 0 ? poll : undefined);
    await engine.intake.noteListing();
    const repositories = found.filter(({ lost }) => !lost);
    const hasOpen = await Promise.all(repositories.map(({ id }) => engine.store.hasOpen(id)));
    const idle = repositories.filter((_, index) => !hasOpen[index]);
    const picked = [...new Set(idle.map(({ installation }) => installation))].flatMap((installation) =>
      pickIdleRepositories(
        idle.filter((one) => one.installation === installation).map(({ id }) => id),
        effect,
      ),
    );
    const pollCount = poll === undefined ? undefined : count;
    for (const [index, { id, installation, pushedAt }] of repositories.entries()) {
      if (!hasOpen[index] && !picked.includes(id)) continue;
      const reconcile = { type: "reconcile", installation, pushedAt, pollCount } as const;
      await engine.addEffect({ repo: id, number: REPOSITORY }, { effect: reconcile });
    }
  },
  giveUp: "silently",
});
