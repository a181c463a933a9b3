import type { Claim } from "../../engine/queue/claim.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { LISTING_TOKEN_TTL_MS } from "../../github/app/installations.ts";
import type { AccessLoss } from "../../threads/model/documents.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { appEffect } from "../effect.ts";
import type { Services } from "../job.ts";

type FoundRepository = KnownRepository & { pushedAt?: number };

/** Every repository that the App has or once had, with its current access. */
async function fetchRepositories(
  { engine, github, log }: Services,
  { lost }: Claim,
  isPoll: boolean,
): Promise<FoundRepository[]> {
  // Read first, so that a repository added during the requests is not taken for lost.
  const known = await engine.knownRepositories.all();
  const installations = await github.installations.list();
  const found = new Map<number, FoundRepository>();
  for (const { id: installation, suspended } of installations) {
    if (suspended) continue;
    lost.throwIfAborted();
    // One failing installation must not block the others.
    const repositories = await github.listRepositories(installation, { isPoll }).catch((error: unknown) => {
      log.warn({ err: error, installation }, "Could not list an installation's repositories");
    });
    for (const { archived, ...one } of repositories ?? [])
      found.set(one.id, { ...one, installation, lost: archived ? "archived" : undefined });
    if (!repositories) for (const one of known) if (one.installation === installation) found.set(one.id, one);
  }
  const explainLoss = ({ installation }: KnownRepository): AccessLoss => {
    const own = installations.find(({ id }) => id === installation);
    return own ? (own.suspended ? "suspended" : "removed") : "uninstalled";
  };
  return [
    ...found.values(),
    ...known.filter(({ id }) => !found.has(id)).map((one) => ({ ...one, lost: explainLoss(one) })),
  ];
}

/**
 * Updates the known repositories, and adds an `access` effect for each repository that the App has lost or regained.
 * `poll` is the time since the last poll, if there was one.
 */
export async function syncInstallations(
  services: Services,
  claim: Claim,
  poll?: number,
): Promise<FoundRepository[]> {
  const { engine } = services;
  const all = await fetchRepositories(services, claim, poll !== undefined);
  // No webhook announces a new repository to a poll, so it may have been there for a while.
  const lookBack = poll === undefined ? 0 : poll + LISTING_TOKEN_TTL_MS;
  for (const { id, installation, name, lost } of all) {
    const key = { repo: id, number: REPOSITORY };
    const effect = { type: "access", installation, lost } as const;
    const before = await engine.knownRepositories.get(id);
    if (before?.lost !== lost || (await engine.isPending(key, effect)))
      await engine.addEffect(key, { effect });
    await engine.knownRepositories.record({ id, installation, name });
    if (lost || (await engine.knownRepositories.isSetUp(id))) continue;
    // Starts the cursor, so that events from now on can be recovered.
    await engine.cursors.window(id, lookBack);
    await engine.addEffect(key, { effect: { type: "labels", installation } });
    await engine.addEffect(key, { effect: { type: "schedules", installation, id: "sync", human: false } });
    await engine.knownRepositories.markSetUp(id);
  }
  return all;
}

export const syncInstallationsEffect = appEffect<"sync-installations">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  async run({ services, claim }) {
    await syncInstallations(services, claim);
  },
  giveUp: "silently",
});
