import type { Brief } from "../../agents/contract.ts";
import { paragraphs } from "../../threads/wording/format.ts";

/** What people say during a turn is added to this file. */
export const NOTES_FILE = "notes.md";
export const PROMPT_FILE = "prompt.md";

/** What holds in every turn of a thread, in the forms that different harnesses need. */
export interface BriefForms extends Brief {
  /** `decisions` without those of this turn's request, for a prompt in which the request follows them. */
  earlier: string;
  /** The least that a resumed conversation must be told again, if its harness keeps no brief. */
  reminder: string;
}

/** What an agent is told. Both forms of the message take the folder in which it finds `files`. */
export interface Prompt {
  brief?: BriefForms;
  /** For a new conversation. */
  full(folder: string): string;
  /** For a resumed conversation. */
  followUp(folder: string): string;
  files: Map<string, string | Buffer>;
}

interface Delivery {
  folder: string;
  keepsBrief: boolean;
  resumes: boolean;
  machine: string;
  /** Goes after the request. */
  note: string;
}

/** Splits a prompt between the harness's lasting channel and the message. `file` is the text of `PROMPT_FILE`. */
export function deliver(prompt: Prompt, { folder, keepsBrief, resumes, machine, note }: Delivery) {
  const { brief } = prompt;
  const request = paragraphs(
    resumes ? prompt.followUp(folder) : prompt.full(folder),
    !brief && machine,
    note,
  );
  const pointer = `If your conversation is summarised to make room, read ${folder}/${PROMPT_FILE} and ${folder}/${NOTES_FILE}: they hold all that you were told for this turn.`;
  if (keepsBrief) {
    // The folder's path may differ in each run, and a harness may send `text` again whenever it changes.
    const lasting = {
      text: paragraphs(brief?.text, brief && machine),
      decisions: paragraphs(brief?.decisions, pointer),
    };
    return { brief: lasting, message: request, file: request };
  }
  const file = paragraphs(brief?.text, brief && machine, brief?.earlier, request);
  const message = resumes && brief ? paragraphs(brief.reminder, machine, request) : file;
  return { message: paragraphs(message, pointer), file };
}
