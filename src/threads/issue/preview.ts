import type { Issue } from "../model/documents.ts";
import type { Event } from "../model/inputs.ts";
import { finishDecision } from "./decision.ts";
import { IssueDraft } from "./draft.ts";
import { applyEvent } from "./events.ts";

/** The document as it will be after the events. With it, one write gives a PR both its text and the status that follows. */
export function preview(issue: Issue, events: Event[], now: number): Issue {
  const draft = new IssueDraft(issue, now);
  for (const event of events) applyEvent(draft, event);
  finishDecision(issue, draft);
  return draft.issue;
}
