import type { AuditEntry } from "../model/audit.ts";
import type { ApprovalNotice, Issue, Message, ReplyTarget, Thread } from "../model/documents.ts";
import type { Effect, EffectOf, EffectRequest } from "../model/effects.ts";
import { withThreadId } from "./addressing.ts";

/** Anyone can trigger a once-only notice, so their topics are capped. At the cap, no more are posted. */
const MAX_TOPICS = 200;

/** A private copy of a document that one decision changes, with the effects that it asks for. */
export class IssueDraft {
  readonly issue: Issue;
  readonly effects: EffectRequest[] = [];
  /** Who commanded the change. */
  auditEntry?: AuditEntry;
  /** The press of a button that asked for it. */
  press?: string;

  constructor(
    issue: Issue,
    readonly now: number,
  ) {
    this.issue = structuredClone(issue);
  }

  nextId(): number {
    return ++this.issue.counter;
  }

  addEffect(effect: Effect): void {
    this.effects.push({ effect });
  }

  /** Where the message was written, or else the thread's PR while that is open, or else the issue. */
  replyTarget({ pull }: Thread, message?: Message): ReplyTarget {
    return message?.replyTo ?? { number: pull?.state === "open" ? pull.number : this.issue.key.number };
  }

  /** Only what answers a writer may be urgent, or others could use up the quota's reserve. */
  say(
    body: string,
    replyTo: ReplyTarget = { number: this.issue.key.number },
    { isUrgent, answers, result }: Pick<EffectOf<"notice">, "isUrgent" | "answers" | "result"> = {},
  ): void {
    const [after, id] = [this.issue.lastNotice, this.nextId()];
    this.issue.lastNotice = id;
    this.addEffect({
      type: "notice",
      id,
      after,
      replyTo,
      body,
      at: this.now,
      ...(isUrgent && { isUrgent }),
      ...(replyTo.press && { result }),
      answers,
    });
  }

  reply(thread: Thread, body: string, message?: Message): void {
    const target = this.replyTarget(thread, message);
    this.say(withThreadId(this.issue, thread, target.number, body), target, {
      isUrgent: message?.replyTo !== undefined,
    });
  }

  /** Posts a notice that a command can approve. */
  askApproval(thread: Thread, body: string, message: Message): ApprovalNotice {
    this.reply(thread, body, message);
    return { notice: this.issue.counter };
  }

  /** One action can send several webhooks. */
  sayOncePerMinute(body: string): void {
    this.sayOnce(`${Math.floor(this.now / 60_000)} ${body.slice(0, 500)}`, body);
  }

  sayOnce(topic: string, body: string, replyTo?: ReplyTarget): void {
    const { postedTopics } = this.issue;
    if (postedTopics.includes(topic) || postedTopics.length >= MAX_TOPICS) return;
    postedTopics.push(topic);
    this.say(body, replyTo);
  }
}
