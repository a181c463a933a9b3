import { waitsForAnswer } from "../issue/addressing.ts";
import type { Thread } from "../model/documents.ts";

/** What a page showed of a thread. A button sends back its part, so that a press on an outdated page is refused. */
export interface Shown {
  /** The request for permission, and the plan. */
  approval: string;
  commit: string;
  /** The number of the run whose question waits for an answer. */
  question: string;
}

export function getShown(thread: Thread): Shown {
  const { permissions, proposal, pushed, work, runs } = thread;
  return {
    approval: [permissions.request?.shown?.notice, proposal?.shown.notice].join(),
    commit: pushed ?? work?.head ?? "",
    question: waitsForAnswer(thread) ? String(runs.length) : "",
  };
}
