import type { ApprovalNotice, Thread } from "../../threads/model/documents.ts";
import type { IssueDraft } from "../../threads/issue/draft.ts";
import type { Commented } from "../../threads/model/inputs.ts";
import { NO_THREAD } from "../../threads/wording/notices.ts";

export interface CommandRequest extends Omit<Commented, "type" | "subject"> {
  draft: IssueDraft;
  /** The threads that it may be about: the PR's, the one that it names, or else those of the issue. */
  threads: Thread[];
  /** Whether its text began with the id of a thread. */
  named: boolean;
}

/** A refusal undoes whatever the command changed. Without a `reply`, the result comes later. */
export type Answer = { refusal: string } | { reply?: string };

export interface Button {
  label: string;
  /** `alternatives` counts the others of its family that are not settled. */
  when(thread: Thread, alternatives: number): boolean;
  /** The command's text is what is typed beside the button, or else `text`. */
  takesText?: true;
  text?: string;
  /** The refusal when nothing is typed. */
  ifEmpty?: string;
  /** Asked first, where it cannot be undone. */
  confirm?: string;
}

interface Description {
  name: string;
  /** What follows the name, for the help. */
  syntax: string;
  summary: string;
  /** It asks for no change to the code, so a review that holds it still counts, and it is obeyed when it comes late. */
  passive?: true;
  /** An agent may give it, through a tool, to a thread that it directs. */
  forAgents?: true;
  /** It approves something that Coppice has posted. */
  approves?: true;
  /** Whether it holds work back, so that a command from before it, which comes late, is not obeyed. */
  halts?(text: string): boolean;
  /** The dashboard offers it on a thread's page. */
  button?: Button;
}

export interface Command extends Description {
  decide(request: CommandRequest): Answer;
}

export const refuse = (refusal: string): Answer => ({ refusal });

export const defineCommand = (command: Command): Command => command;

/** The one thread that a request is about, or why there is no such thread. */
export function resolveThread({ threads: all, name }: CommandRequest): Thread | { refusal: string } {
  // A child is meant only where it is named, or nothing else could be.
  const own = all.filter(({ kind }) => kind !== "child");
  const threads = own.length > 0 ? own : all;
  const [thread, another] = threads;
  if (!thread) return { refusal: NO_THREAD };
  if (!another) return thread;
  const ids = threads.map(({ id }) => `\`${id}\``).join(", ");
  return {
    refusal: `This could mean ${ids}. Name one, as in \`/${name} ${thread.id}\`, or comment on its PR.`,
  };
}

/** A command about exactly one thread. */
export function defineThreadCommand(
  command: Description & { decide(request: CommandRequest & { thread: Thread }): Answer },
): Command {
  return {
    ...command,
    decide(request) {
      const thread = resolveThread(request);
      return "refusal" in thread ? thread : command.decide({ ...request, thread });
    },
  };
}

/** Whether the writer could have read it. Both times are GitHub's. A button has no time: its page names what it showed. */
export const wasWrittenAfter = ({ writtenAt }: CommandRequest, shown: ApprovalNotice | undefined) =>
  writtenAt === undefined || (shown?.at !== undefined && shown.at <= writtenAt);
