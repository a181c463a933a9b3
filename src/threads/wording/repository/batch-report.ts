import { cut } from "../../../text/cut.ts";
import { code } from "../../../text/markdown/escape.ts";
import { formatCount } from "../../../text/words.ts";
import type { BatchReport } from "../../model/batch-status.ts";
import { withCommandForm } from "../comments.ts";
import { paragraphs, table } from "../format.ts";
import { fileList, togetherRow } from "./batch.ts";
import { formatSettled } from "./settled.ts";

const MAX_ROWS = 300;
const MAX_NOTES = 20;

function formatNotes(title: string, notes: string[]): string | false {
  const shown = notes.slice(0, MAX_NOTES).map((note) => `- ${cut(note, 900)}`);
  const rest = notes.length > MAX_NOTES ? [`- And ${notes.length - MAX_NOTES} more.`] : [];
  return notes.length > 0 && paragraphs(`**${title}**`, [...shown, ...rest].join("\n"));
}

/** It has all that changes too often for the checks of the PRs: the base's commit, the members and their overlaps. */
export function formatBatchReport(report: BatchReport, bareCommands: boolean) {
  const { base, members, tree, flaky, runs } = report;
  const passing = members.filter(({ kind }) => kind === "passes").map(({ number }) => String(number));
  const rows = members.slice(0, MAX_ROWS).map((one) => [`#${one.number}`, one.head, togetherRow(one)]);
  const problems = members.filter(({ kind }) => kind === "fails" || kind === "conflicts");
  const overlaps = report.overlaps.filter(({ between }) => between.every((name) => passing.includes(name)));
  const text = paragraphs(
    formatNotes(
      "Left out",
      problems.map(({ number, text }) => `#${number}: ${text}`),
    ),
    formatNotes(
      "Conflicts that are settled with no agent",
      members.flatMap(({ number, settled }) =>
        settled?.length ? `#${number}: ${formatSettled(settled)}` : [],
      ),
    ),
    formatNotes(
      "Landing these together needs `/land --overlap`",
      overlaps.map(({ between, files }) => `#${between.join(" and #")} both change ${fileList(files)}.`),
    ),
  );
  return {
    title: `${passing.length} of ${formatCount(members.length, "pull request")} pass together`,
    summary: paragraphs(
      `On ${code(base.branch)} at ${base.commit}, after ${formatCount(runs.length, "run")}.${tree ? ` Those that pass make the tree \`${tree}\`.` : ""}`,
      flaky && "The tests failed once and then passed on the same code. No PR is blamed for that.",
      table(["Pull request", "Head", "Verdict"], rows),
    ),
    text: withCommandForm(text, bareCommands) || undefined,
  };
}
