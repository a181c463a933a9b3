import { getHttpStatus } from "../src/github/errors.ts";
import { fetchApprover } from "../src/github/pulls/reviews.ts";
import type { Repository } from "../src/github/repository.ts";
import { type Member, pullName } from "./target.ts";

export type Head = Pick<Member, "number" | "commit">;

/** The writer who has approved this very commit. It is asked only about what weakens the checks. */
export type FindApprover = (head: Head) => Promise<string | undefined>;

export function describeUnread(pulls: string, error: unknown): string {
  const status = getHttpStatus(error);
  const advice =
    status === 403
      ? "The token needs `pull-requests: read`, and the right to ask whether a reviewer has write access."
      : "Run the job again.";
  return `The approvals of ${pulls} could not be read (status ${status ?? "unknown"}), so none counts. ${advice}`;
}

/** Asks once for each pull request, so that all trials agree. What cannot be read accepts nothing, and adds a note. */
export function openApprovals(repository: Repository, notes: string[]): FindApprover {
  const known = new Map<number, Promise<string | undefined>>();
  return ({ number, commit }) => {
    const approver =
      known.get(number) ??
      fetchApprover(repository, number, commit).catch((error: unknown) => {
        notes.push(describeUnread(pullName(number), error));
        return undefined;
      });
    known.set(number, approver);
    return approver;
  };
}
