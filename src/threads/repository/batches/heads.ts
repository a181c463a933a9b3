import { z } from "zod";
import type { PullHead, TogetherCheck } from "../../model/batch-status.ts";
import type { EffectRequest } from "../../model/effects.ts";

/** What `coppice / together` is to show on a head. `red` is any verdict but a pass. */
const trackedHead = z.object({
  number: z.number(),
  head: z.string(),
  state: z.enum(["outside", "waiting", "green", "red"]),
  since: z.number(),
});

/** A head is listed from its first check until its PR is closed or gets another head. */
export const headsSchema = z.object({ heads: z.array(trackedHead).default([]) });

type TrackedHead = z.output<typeof trackedHead>;
export type Heads = z.output<typeof headsSchema>;

const findHead = (document: Heads | undefined, { number, head }: PullHead) =>
  document?.heads.find((one) => one.number === number && one.head === head);

export const getHeadState = (document: Heads | undefined, pull: PullHead) => findHead(document, pull)?.state;

export const listWaiting = (document: Heads | undefined) =>
  document?.heads.filter(({ state }) => state === "waiting") ?? [];

/** One effect writes a head's check, and the latest wins, so checks reach GitHub in order. */
export const planTogetherCheck = (installation: number, check: TogetherCheck): EffectRequest => ({
  effect: { type: "together-check", installation, number: check.number, check },
});

function getState({ kind }: TogetherCheck): TrackedHead["state"] | undefined {
  if (kind === "ended") return undefined;
  if (kind === "joined" || kind === "pending") return "waiting";
  return kind === "passes" ? "green" : "red";
}

/** Moves each head to the state of its check, or else to `state`, and plans the writes. */
export function showChecks(
  document: Heads,
  checks: TogetherCheck[],
  { installation, now, state: given }: { installation: number; now: number; state?: "outside" },
): EffectRequest[] {
  return checks.map((check) => {
    const { number, head } = check;
    const old = findHead(document, check);
    const state = given ?? getState(check);
    if (old?.state !== state) {
      document.heads = document.heads.filter((other) => other !== old);
      if (state) document.heads.push({ number, head, state, since: now });
    }
    return planTogetherCheck(installation, check);
  });
}
