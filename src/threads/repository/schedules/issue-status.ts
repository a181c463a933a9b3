import type { Issue, Message, Thread } from "../../model/documents.ts";
import { getState, isSettled, type State } from "../../model/state.ts";
import type { Schedule } from "./documents.ts";

/** With this many unattended issues, a schedule pauses itself. */
export const MAX_UNATTENDED = 3;

const IDLE_STATES: State[] = ["needs-you", "failed", "snoozed", "in-review", "settled"];
const FROM_PEOPLE: Message["origin"][] = ["follow-up", "retry", "fork", "review"];

export interface IssueStatus {
  number: number;
  busy: boolean;
  unattended: boolean;
}

/** `open` comes from GitHub. An issue on which nothing could be started has no document. */
export function getIssueStatus(number: number, open: boolean, issue: Issue | undefined): IssueStatus {
  const threads = issue?.threads ?? [];
  const attended = threads.some(wasAnswered) || (threads.length > 0 && threads.every(isSettled));
  return {
    number,
    busy: open && threads.some((thread) => !IDLE_STATES.includes(getState(thread))),
    unattended: open && !attended,
  };
}

function wasAnswered({ runs, queue }: Thread): boolean {
  return [...runs.map(({ message }) => message), ...queue].some(({ origin }) => FROM_PEOPLE.includes(origin));
}

/** An issue with no status was opened after the statuses were read, so it has only just started. */
export function isBusy({ opening, last }: Schedule, statuses: IssueStatus[]): boolean {
  if (opening !== undefined) return true;
  return last !== undefined && (statuses.find(({ number }) => number === last.issue)?.busy ?? true);
}

export const getUnattendedIssues = ({ issues }: Schedule, statuses: IssueStatus[]) =>
  issues.filter((issue) => statuses.find(({ number }) => number === issue)?.unattended ?? true);

export function readIssueStatuses(
  schedule: Schedule | undefined,
  read: (number: number) => Promise<[onGitHub: { open: boolean } | undefined, stored: Issue | undefined]>,
): Promise<IssueStatus[]> {
  const tracked = new Set([...(schedule?.issues ?? []), ...(schedule?.last ? [schedule.last.issue] : [])]);
  return Promise.all(
    [...tracked].map(async (number) => {
      const [onGitHub, stored] = await read(number);
      return getIssueStatus(number, onGitHub?.open ?? false, stored);
    }),
  );
}
