import { z } from "zod";
import type { Run } from "../../threads/model/documents.ts";
import type { Entry } from "../../threads/model/transcript.ts";
import { timeSpan } from "../../threads/wording/format.ts";
import { notFound, type Visit } from "../context.ts";
import { type Subject, subjectOf } from "./thread-view.tsx";
import { ENTRIES_PER_RUN } from "../../engine/archive.ts";

/** Longer text is folded. */
const OPEN = { lines: 8, characters: 800 };

const cursorSchema = z
  .string()
  .regex(/^\d{1,16}-\d{1,16}$/)
  .optional()
  .catch(undefined);

function Folded({ text, what }: { text: string; what: string }) {
  const lines = text.trimEnd().split("\n");
  if (lines.length <= OPEN.lines && text.length <= OPEN.characters) return <pre>{text.trimEnd()}</pre>;
  return (
    <details>
      <summary>
        {what}, {lines.length === 1 ? `${text.length} characters` : `${lines.length} lines`}
      </summary>
      <pre>{text}</pre>
    </details>
  );
}

function Said({ entry }: { entry: Entry }) {
  switch (entry.type) {
    case "message":
      return <Folded text={entry.text} what="What the agent was told" />;
    case "text":
    case "notice":
      return <div class="text">{entry.text.trimEnd()}</div>;
    case "tool":
      return (
        <>
          <strong>{entry.name}</strong>
          <Folded text={entry.detail} what="Input" />
        </>
      );
    case "tool-result":
      return <Folded text={entry.text || "(no output)"} what={entry.failed ? "Failed" : "Output"} />;
    case "child": {
      const { name, id, model, status, time } = entry;
      const facts = [model, status, time !== undefined && timeSpan(time)].filter(Boolean).join(" · ");
      return (
        <div class="text">
          <strong>Sub-agent {name ?? id}</strong> {facts}
        </div>
      );
    }
  }
}

const entriesOf = (rows: { id: string; entry: Entry }[]) =>
  rows.map(({ id, entry }) => {
    const marks = [
      entry.type,
      "failed" in entry && entry.failed && "failed",
      "child" in entry && entry.child && "of-child",
    ];
    return (
      <li
        data-entry={id}
        class={marks
          .filter(Boolean)
          .map((mark) => `is-${mark}`)
          .join(" ")}
      >
        <Said entry={entry} />
      </li>
    );
  });

const read = (c: Visit, { issue, thread }: Subject, { number }: Run, after?: string) =>
  c.var.backing.engine.archive(issue.key, thread.id).transcriptAfter(number, after);

/** The script asks `data-more` for what follows the last entry. */
export async function Transcript({ c, subject, run }: { c: Visit; subject: Subject; run: Run }) {
  const rows = await read(c, subject, run);
  const isLive = run.endedAt === undefined;
  return (
    <ol
      id="transcript"
      class="card transcript"
      tabindex={0}
      aria-label={`Transcript of run ${run.number}`}
      data-more={isLive ? `${subject.path}/transcript?run=${run.number}` : undefined}
    >
      {rows.length >= ENTRIES_PER_RUN && <li class="quiet">Only the last {rows.length} entries are kept.</li>}
      {entriesOf(rows)}
      {rows.length === 0 && !isLive && (
        <li class="quiet">Nothing is recorded. Transcripts are kept for 90 days.</li>
      )}
    </ol>
  );
}

export async function moreOfTranscript(c: Visit): Promise<Response> {
  const subject = await subjectOf(c);
  if (!subject.run) throw notFound();
  const rows = await read(c, subject, subject.run, cursorSchema.parse(c.req.query("after")));
  if (subject.run.endedAt !== undefined) c.header("coppice-ended", "true");
  return c.html(<>{entriesOf(rows)}</>);
}
