import { code, fenced } from "../../text/markdown/escape.ts";
import type { PermissionRequest, Thread } from "../model/documents.ts";
import { paragraphs } from "./format.ts";
import { NEXT_STEPS, quoted } from "./notices.ts";

export const questionAsked = (login: string, thread: Thread, question: string) =>
  paragraphs(
    `@${login} Thread \`${thread.id}\` needs you. The agent has a question:`,
    quoted(question, 45_000),
    NEXT_STEPS.answer,
  );

export const QUESTION_ACCEPTED =
  "Your question will be posted when this turn ends. End the turn now, with no further work. Your files are kept, and you go on when a person has answered.";

export const youAsked = (question: string) => paragraphs("You asked:", question);
export const theyAnswered = (by: string, text: string) => paragraphs(`${by} answered:`, text);
export const NOBODY_ANSWERED = "You were told to go on without an answer, so decide for yourself.";

export const approvalWanted = ({ tool }: PermissionRequest) =>
  `The agent asks for permission to use ${code(tool)}.`;

export const permissionRequest = (login: string, { id }: Thread, request: PermissionRequest) =>
  paragraphs(
    `@${login} Thread \`${id}\` needs you. ${approvalWanted(request)}`,
    fenced(request.detail),
    NEXT_STEPS.approval,
  );

export const denial = ({ by, text }: NonNullable<PermissionRequest["answer"]>) =>
  `${by} denied this. ${text || "Find another way, or end your turn and say what you need."}`;

/** For a run that continues after the one that asked. */
export function lateAnswer({ tool, detail, answer }: PermissionRequest): string | undefined {
  if (!answer) return undefined;
  const verdict = answer.allowed
    ? `${answer.by} has allowed it. Make exactly the same call again.`
    : denial(answer);
  return paragraphs(`You asked for permission to use ${tool}:`, detail, verdict);
}
