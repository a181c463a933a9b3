import { cut } from "../text/cut.ts";
import { followUp } from "../threads/issue/transitions.ts";
import { sentBy } from "../threads/model/senders.ts";
import { getThread, isSettled } from "../threads/model/state.ts";
import { paragraphs } from "../threads/wording/format.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { prepareForWork } from "./shared/work.ts";

export const mergeback = defineThreadCommand({
  name: "mergeback",
  syntax: "[text]",
  summary: "Give this fork's findings to the thread that it came from, as a message.",
  decide({ draft, thread, actor, text }) {
    const source = thread.source && "thread" in thread.source && getThread(draft.issue, thread.source.thread);
    if (!source)
      return refuse(
        `Thread \`${thread.id}\` is not a fork of another thread. Comment \`/mergeback\` on a fork's PR.`,
      );
    const runs = thread.runs.filter(({ summary }) => summary);
    if (runs.length === 0 || !thread.work)
      return refuse("This fork has no findings yet. Ask again when its run has ended.");
    if (isSettled(source))
      return refuse(`Thread \`${source.id}\` has ended. \`/resume ${source.id}\` continues it.`);
    const refusal = prepareForWork(draft, source);
    if (refusal) return refusal;

    const reports = runs.map(({ number, message, outcome, summary }) =>
      paragraphs(`### Run ${number} (${outcome})`, message.text && `Asked: ${message.text}`, summary),
    );
    const supportingText = paragraphs(
      `The fork's files are in commit ${thread.work.files}; \`git diff HEAD ${thread.work.files}\` shows how they differ from yours.`,
      cut(paragraphs(...reports), 40_000, "end"),
    );
    const replyTo = { number: source.pull?.number ?? draft.issue.key.number };
    followUp(draft, source, {
      origin: "findings",
      ...sentBy(actor),
      text,
      supportingText,
      neededWork: thread.work,
      replyTo,
    });
    return {
      reply: `Sent the findings of \`${thread.id}\` to \`${source.id}\`, which answers in #${replyTo.number}.`,
    };
  },
});
