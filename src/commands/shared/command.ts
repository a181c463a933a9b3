import { prefer, preferMain, withThreadId } from "../../threads/issue/addressing.ts";
import type { IssueDraft } from "../../threads/issue/draft.ts";
import type { ApprovalNotice, Thread } from "../../threads/model/documents.ts";
import type { Commented } from "../../threads/model/inputs.ts";
import type { Shown } from "../../threads/views/shown.ts";
import { formatIds } from "../../threads/wording/format.ts";
import { NO_THREAD } from "../../threads/wording/notices.ts";

export interface CommandRequest extends Omit<Commented, "type" | "issueContext"> {
  draft: IssueDraft;
  /** The threads that it may apply to: the PR's, the named one, or else the issue's. */
  threads: Thread[];
  /** Whether its text began with the id of a thread. */
  named: boolean;
}

export interface Refusal {
  refusal: string;
}

/** A refusal undoes whatever the command changed. Without a `reply`, the result comes later. */
export type Answer = Refusal | { reply?: string };

export interface Button {
  label: string;
  /** `alternatives` counts the other threads of its family that are not settled. */
  when(thread: Thread, alternatives: number): boolean;
  /** A press is refused if this has changed since the page showed it. */
  about?: keyof Shown;
  /** The label while the agent's question waits for an answer. */
  labelUnderQuestion?: string;
  /** The command's text is what is typed beside the button, or else `text`. */
  takesText?: true;
  text?: string;
  /** Typed text goes to the agent as a message. The command follows only if it still applies then. */
  sendsTextFirst?: true;
  /** The refusal when nothing is typed. */
  ifEmpty?: string;
  /** A question to confirm an action that cannot be undone. */
  confirm?: string;
}

interface Description {
  name: string;
  /** What follows the name, for the help. */
  syntax: string;
  summary: string;
  /** It changes no code. So a review that contains it still counts, and it is obeyed even if it arrives late. */
  changesNoCode?: true;
  /** An agent may use it, through a tool, on a thread that it directs. */
  forAgents?: true;
  /** It approves something that Coppice has posted. */
  approves?: true;
  /** Whether it stops work. A command that was written before it but arrives after it is refused. */
  stopsWork?(text: string): boolean;
  /** The dashboard offers it on a thread's page. */
  button?: Button;
}

export interface Command extends Description {
  decide(request: CommandRequest): Answer;
}

export const refuse = (refusal: string): Refusal => ({ refusal });

/** The one thread that a request applies to, or a refusal. Among several, it is the only one that `isLikely`. */
export function resolveThread(
  { threads: all, name }: CommandRequest,
  isLikely: (thread: Thread) => boolean = () => true,
): Thread | Refusal {
  const threads = prefer(preferMain(all), isLikely);
  const [thread, another] = threads;
  if (!thread) return refuse(NO_THREAD);
  if (!another) return thread;
  const ids = formatIds(threads);
  return refuse(`This could mean ${ids}. Name one, as in \`/${name} ${thread.id}\`, or comment on its PR.`);
}

/** Makes the commands in a reply reach this thread. */
export const aboutThread = ({ draft, replyTo }: CommandRequest, thread: Thread, reply: string) =>
  withThreadId(draft.issue, thread, replyTo.number, reply);

export function defineThreadCommand(
  command: Description & {
    isLikely?: (thread: Thread) => boolean;
    decide(request: CommandRequest & { thread: Thread }): Answer;
  },
): Command {
  return {
    ...command,
    decide(request) {
      const thread = resolveThread(request, command.isLikely);
      return "refusal" in thread ? thread : command.decide({ ...request, thread });
    },
  };
}

/** Whether the comment is newer than the notice, by GitHub's clock. A button has no time; see `getShown`. */
export const wasWrittenAfter = ({ writtenAt }: CommandRequest, shown: ApprovalNotice | undefined) =>
  writtenAt === undefined || (shown?.at !== undefined && shown.at <= writtenAt);
