// The words of the dashboard's inbox, where those of the digest do not serve.

import type { Thread } from "../model/documents.ts";
import { formatIds } from "./format.ts";
import { pullList } from "./repository/batch.ts";

export const ROW_LABELS = {
  question: { text: "Question", tone: "warn" },
  permission: { text: "Permission", tone: "warn" },
  plan: { text: "Plan", tone: "warn" },
  budget: { text: "Budget", tone: "warn" },
  weakened: { text: "To accept", tone: "warn" },
  failure: { text: "Failed", tone: "bad" },
  conflict: { text: "Conflict", tone: "bad" },
  unverified: { text: "Unverified", tone: "warn" },
  landing: { text: "Not landed", tone: "warn" },
  decision: { text: "To decide", tone: "warn" },
  stopped: { text: "Stopped", tone: "warn" },
  access: { text: "No access", tone: "bad" },
  ready: { text: "Ready", tone: "good" },
  stacked: { text: "Stacked", tone: "calm" },
  queued: { text: "Landing", tone: "busy" },
  underWay: { text: "Not ready", tone: "calm" },
} as const;

export const ROW_TEXTS = {
  answerBox: "Your answer",
  messageBox: "What the agent should do",
  budgetBox: "The new budget",
  queued: "It is in the landing queue.",
  ciStopped: "Its CI ended with no result. Run it again on GitHub.",
  passesTogether: "Tests pass when merged.",
  after: (pulls: number[]) => `It is built on ${pullList(pulls)}, which Land merges first.`,
  alternative: (others: Thread[]) => `It is an alternative to ${formatIds(others)}. Only one can land.`,
};
