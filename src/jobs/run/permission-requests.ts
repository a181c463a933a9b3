import pLimit from "p-limit";
import type { Permission, PermissionRequest } from "../../agents/contract.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { denial } from "../../threads/wording/questions.ts";
import { digest } from "../digest.ts";
import type { IssueJob, WorkerContext } from "../job.ts";

/** Anything longer could not be shown in full in a comment. */
const MAX_DETAIL_BYTES = 20_000;
/** Characters that a comment hides but a shell still reads. They are shown as escapes. */
const INVISIBLE = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const UNANSWERED: Permission = {
  allowed: false,
  reason: "Nobody has answered yet. This turn ends, and you go on when they have.",
};

/** Asks people for a run's permissions, one at a time, and waits for each answer. */
export class PermissionRequests {
  private readonly oneAtATime = pLimit(1);
  /** To be called with each new state of the thread. */
  onThreadChange?: (thread: Thread) => void;

  constructor(
    private readonly job: IssueJob,
    private readonly limits: WorkerContext["limits"],
  ) {}

  request(request: PermissionRequest, signal: AbortSignal): Promise<Permission> {
    return this.oneAtATime(() => this.ask(request, signal)).catch((error: unknown): Permission => {
      this.job.log.warn({ err: error }, "Could not ask for a permission");
      return { allowed: false, reason: "The request could not be put to anyone. Try again." };
    });
  }

  private async ask({ tool, detail }: PermissionRequest, signal: AbortSignal): Promise<Permission> {
    if (signal.aborted) return UNANSWERED;
    const shown = detail.replaceAll(INVISIBLE, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
    if (Buffer.byteLength(shown) > MAX_DETAIL_BYTES)
      return { allowed: false, reason: "This is too long for a person to approve. Do it in smaller steps." };
    const { job } = this;
    const thread = job.thread.id;
    const request = { digest: digest([tool, detail]), tool: tool.slice(0, 200), detail: shown };
    await job.dispatch({ type: "permission-asked", thread, request });

    const overdue = setTimeout(
      () => void job.dispatch({ type: "permission-overdue", thread }).catch(() => {}),
      this.limits.approval,
    );
    const notice = job.thread.permissions.request?.shown?.notice;
    const waiting = new AbortController();
    const answer = await new Promise<NonNullable<Thread["permissions"]["request"]>["answer"]>((resolve) => {
      this.onThreadChange = ({ permissions: { request: stored } }) => {
        if (stored?.digest === request.digest && stored.answer && stored.shown?.notice === notice)
          resolve(stored.answer);
      };
      signal.addEventListener("abort", () => resolve(undefined), { signal: waiting.signal });
      if (signal.aborted) resolve(undefined);
      else this.onThreadChange(job.thread);
    });
    clearTimeout(overdue);
    waiting.abort();
    this.onThreadChange = undefined;
    // An answer applies to one call only.
    await job.dispatch({ type: answer ? "permission-used" : "permission-withdrawn", thread });
    if (!answer) return UNANSWERED;
    return answer.allowed ? { allowed: true } : { allowed: false, reason: denial(answer) };
  }
}
