import type { AccessLoss } from "../model/documents.ts";
import { isSettled } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { hold, resume } from "./transitions.ts";

const CAUSES: Record<AccessLoss, [what: string, until: string]> = {
  archived: ["The repository is archived", "it is unarchived"],
  suspended: ["The App's installation is suspended", "that is lifted"],
  uninstalled: ["The App was uninstalled", "it is installed again"],
  removed: [
    "The repository was deleted, moved to another owner, or taken out of the App's installation",
    "the App has it again",
  ],
};

export const explainLoss = (loss: AccessLoss) =>
  `${CAUSES[loss][0]}. Nothing runs there until ${CAUSES[loss][1]}.`;

const describeLoss = (loss: AccessLoss) =>
  `${CAUSES[loss][0]}. The work is kept for \`limits.retention-days\`, and goes on when ${CAUSES[loss][1]}.`;

/** Agents stop at once. Nothing can be posted, so only the dashboard and `coppice status` say why. */
export function onAccessChanged(draft: IssueDraft, installation: number, lost: AccessLoss | undefined): void {
  draft.issue.installation = installation;
  for (const thread of draft.issue.threads) {
    const held = thread.hold;
    const hadLostAccess = held?.state === "needs-you" && held.accessLost === true;
    // Any other hold stays. If that hold ends, the thread's next job notices the lost access.
    if (isSettled(thread) || (held && !hadLostAccess)) continue;
    const since = held?.since ?? draft.now;
    if (lost) hold(thread, { state: "needs-you", since, reason: describeLoss(lost), accessLost: true });
    else if (held) resume(draft, thread, thread.askedBy);
  }
}
