// Land all and Stop, from the dashboard's page of batches.

import { code } from "../../../text/markdown/escape.ts";
import { finishDecision } from "../../issue/decision.ts";
import { IssueDraft } from "../../issue/draft.ts";
import { buildAuditEntry } from "../../model/audit.ts";
import type { PullHead } from "../../model/batch-status.ts";
import type { Issue } from "../../model/documents.ts";
import type { Outcome } from "../../model/outcomes.ts";
import { onlyOnPage } from "../../model/presses.ts";
import { getThreadByPull } from "../../model/state.ts";
import { pullList } from "../../wording/repository/batch.ts";
import { formatLandCommand } from "../../wording/repository/landing.ts";
import { REFUSALS } from "../../wording/repository/landing-reasons.ts";
import { decideRepository, REPOSITORY, type RepositoryDocument } from "../decide.ts";
import { canStop, getQueue } from "../landings.ts";

interface Press {
  press: string;
  /** Absent for the operator. */
  login?: string;
  base: string;
}

const refuse = (text: string): { outcome: Outcome } => ({ outcome: { result: "refused", text } });
const audit = (login: string | undefined, what: string, text: string, on?: number) =>
  buildAuditEntry({ login: login ?? "the operator" }, { via: "dashboard", on, what, text });

/** `/land all` for no other commits than `heads`. It counts as typed on the PR `on`, whose document is `stored`. */
export function decideLandAll(
  stored: Issue | undefined,
  { press, login, base, on, heads, overlap }: Press & { on: number; heads: PullHead[]; overlap: boolean },
  now: number,
) {
  if (!stored) return refuse(REFUSALS.notOpen(on));
  const draft = new IssueDraft(stored, now);
  const command = { what: "all" as const, overlap, despite: [] };
  draft.auditEntry = audit(login, formatLandCommand(command), base, on);
  draft.addEffect({
    type: "landing-request",
    ...command,
    id: draft.nextId(),
    at: now,
    by: login ?? getThreadByPull(stored, on)?.askedBy ?? "",
    replyTo: { number: on, press },
    pull: { number: on },
    heads,
  });
  const text = `Asking the landing queue of ${code(base)} to take ${pullList(heads.map(({ number }) => number))}.`;
  return { outcome: { result: "waiting", text } satisfies Outcome, decision: finishDecision(stored, draft) };
}

/** `/land stop`. The queue's own reply follows in the same write, and names what can no longer be called back. */
export function decideStop(
  stored: RepositoryDocument | undefined,
  { press, login, base, installation }: Press & { installation: number },
  now: number,
) {
  if (!canStop(stored, base)) return refuse(REFUSALS.nothingToStop(base));
  // Those who approved a PR get no other word that it has left.
  const approval = getQueue(stored, base)?.requests.find(({ isApproval }) => isApproval);
  const stop = {
    id: `stop-${now}`,
    by: login ?? "The operator",
    issue: approval?.issue ?? REPOSITORY,
    replyTo: { ...(approval?.replyTo ?? onlyOnPage(press)), press },
  };
  const event = { type: "landing-stop-asked", installation, base, asked: { at: now }, stop } as const;
  const decision = decideRepository(stored, event, now);
  return {
    outcome: { result: "waiting", text: `Stopping the landing on ${code(base)}.` } satisfies Outcome,
    decision: decision && { ...decision, auditEntry: audit(login, "/land stop", base) },
  };
}
