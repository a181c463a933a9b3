import { z } from "zod";
import { replyTargetSchema } from "../../model/documents.ts";
import { STOP_REASONS } from "../../wording/repository/landing-reasons.ts";
import type { Entry, Queue } from "./documents.ts";

const pull = z.object({
  number: z.number(),
  head: z.string(),
  base: z.string().optional(),
  merged: z.boolean().optional(),
  enqueued: z.boolean().optional(),
});

const landing = z.object({
  id: z.string(),
  base: z.string(),
  by: z.string(),
  place: replyTargetSchema,
  issue: z.number(),
  startedAt: z.number(),
  pulls: z.array(pull),
  tip: z.string(),
  proved: z.object({}).optional(),
  asOne: z.boolean(),
  integration: pull.optional(),
  said: z.array(z.string()),
  lastNotice: z.string().optional(),
  stoppedBy: z.string().optional(),
});

/** A landing was all or nothing, so each of its PRs needs those before it. What is left of it is verified again. */
function toQueue(old: z.output<typeof landing>): Queue {
  const {
    id,
    base,
    by,
    place: replyTo,
    issue,
    startedAt,
    pulls,
    tip,
    asOne,
    said,
    lastNotice,
    stoppedBy,
  } = old;
  const toEntry = ({ merged, enqueued, ...asked }: z.output<typeof pull>): Entry => ({
    ...asked,
    joinedAt: startedAt,
    needs: [],
    command: asOne ? "/land all" : "/land",
    despite: [],
    state: merged ? { is: "merged" } : enqueued ? { is: "enqueued", tip } : { is: "ready" },
    lookedAt: 0,
    stop: stoppedBy && STOP_REASONS.asked(stoppedBy),
  });
  const entries = pulls.map((one, index) => ({
    ...toEntry(one),
    needs: pulls.slice(0, index).flatMap(({ number, merged }) => (merged ? [] : number)),
    isOnlyNeeded: index < pulls.length - 1,
    asOne,
  }));
  const integration = {
    branch: `coppice/landing/${id}-${startedAt}`,
    members: pulls.map(({ number, head }) => ({ number, head })),
    pull: old.integration && toEntry(old.integration),
  };
  const request = { id, by, replyTo, issue, pulls: pulls.map(({ number }) => number), said, lastNotice };
  const queue = { base, tip, requests: [request], entries };
  // Under the landing's id, the round goes on with the trial that waits for CI.
  if (!old.proved) return { ...queue, round: { id, firstTip: tip, pulls: integration.members } };
  return { ...queue, integration: asOne ? integration : undefined };
}

/** Format 1 had at most one landing for each base. */
export const landingsToQueues = (landings: unknown): Queue[] => z.array(landing).parse(landings).map(toQueue);
