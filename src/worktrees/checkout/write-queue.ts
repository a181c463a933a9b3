import { availableParallelism } from "node:os";
import PQueue from "p-queue";

/** Background work is queued as if it had started this much later, so it yields to others but never starves. */
const BACKGROUND_DELAY_MS = 60_000;

/** The priority of work that starts now. Older work goes first. */
export const priorityNow = ({ background = false } = {}) =>
  -performance.now() - (background ? BACKGROUND_DELAY_MS : 0);

/**
 * Lets one task for each core write or erase a whole checkout. Twenty at once would all finish late; with a queue, the
 * first agents are running while the others' files are written.
 */
export const createWriteQueue = () => new PQueue({ concurrency: availableParallelism() });
