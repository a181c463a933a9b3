import type { Issue, ReplyTarget, ApprovalNotice } from "../model/documents.ts";
import type { PlannedEffect } from "../model/effects.ts";
import type { AuditEntry } from "../model/audit.ts";

/** Anyone can trigger a once-only notice, so their topics are capped. At the cap, no more are posted. */
const MAX_TOPICS = 200;

/** A private copy of a document that one decision changes, with the effects that it asks for. */
export class IssueDraft {
  readonly issue: Issue;
  readonly effects: PlannedEffect[] = [];
  /** Who commanded the change. */
  deed?: AuditEntry;

  constructor(
    issue: Issue,
    readonly now: number,
  ) {
    this.issue = structuredClone(issue);
  }

  nextId(): number {
    return ++this.issue.counter;
  }

  /** Posts a notice that a command can approve. */
  askApproval(place: ReplyTarget, body: string): ApprovalNotice {
    this.say(place, body);
    return { notice: this.issue.counter };
  }

  say(place: ReplyTarget, body: string): void {
    const [after, id] = [this.issue.lastNotice, this.nextId()];
    this.issue.lastNotice = id;
    this.effects.push({ effect: { type: "notice", id, after, place, body, at: this.now } });
  }

  /** One action can send several webhooks. */
  sayOncePerMinute(place: ReplyTarget, body: string): void {
    this.sayOnce(`${Math.floor(this.now / 60_000)} ${body.slice(0, 500)}`, place, body);
  }

  sayOnce(topic: string, place: ReplyTarget, body: string): void {
    const { postedTopics: said } = this.issue;
    if (said.includes(topic) || said.length >= MAX_TOPICS) return;
    said.push(topic);
    this.say(place, body);
  }
}
