import type { RepositoryDocument } from "../../threads/repository/decide.ts";
import type { RepositoryJob } from "../job.ts";

/** In case a notification is missed. */
const REREAD_MS = 3000;

/** Does `work`, and meanwhile gives `look` the repository's document: at once, and after each change. No two looks overlap. */
export async function whileWatching<Result>(
  job: RepositoryJob,
  look: (document: RepositoryDocument) => void | Promise<void>,
  work: (lookAgain: () => void) => Promise<Result>,
): Promise<Result> {
  let looking = Promise.resolve();
  let isQueued = false;
  function lookAgain() {
    if (isQueued) return;
    isQueued = true;
    looking = looking
      .then(async () => {
        isQueued = false;
        const document = await job.readRepository();
        if (document) await look(document);
      })
      .catch((error: unknown) => job.log.warn({ err: error }, "Could not read the state of trials"));
  }
  const unwatch = job.engine.watch(job.claim.key, lookAgain);
  const timer = setInterval(lookAgain, REREAD_MS);
  lookAgain();
  try {
    return await work(lookAgain);
  } finally {
    unwatch();
    clearInterval(timer);
    await looking;
  }
}
