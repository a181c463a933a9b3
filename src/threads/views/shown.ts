import { z } from "zod";
import { waitsForAnswer } from "../issue/addressing.ts";
import type { Thread } from "../model/documents.ts";

/** What a page showed of a thread. A button sends back its part, so that a press on an outdated page is refused. */
export const shownSchema = z.object({
  /** The request for permission, and the plan. */
  approval: z.string(),
  commit: z.string(),
  /** The number of the run whose question waits for an answer. */
  question: z.string(),
});

export type Shown = z.output<typeof shownSchema>;

export function getShown(thread: Thread): Shown {
  const { permissions, proposal, pushed, work, runs } = thread;
  return {
    approval: [permissions.request?.shown?.notice, proposal?.shown.notice].join(),
    commit: pushed ?? work?.head ?? "",
    question: waitsForAnswer(thread) ? String(runs.length) : "",
  };
}
