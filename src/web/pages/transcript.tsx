import { z } from "zod";
import type { Run } from "../../threads/model/documents.ts";
import type { TranscriptEntry } from "../../threads/model/transcript.ts";
import { formatDuration } from "../../threads/wording/format.ts";
import { notFound, type RequestContext } from "../context.ts";
import { type ThreadView, readThreadView } from "./thread-view.tsx";
import { ENTRIES_PER_RUN } from "../../engine/archive.ts";

/** Longer text is folded. */
const MAX_UNFOLDED = { lines: 8, characters: 800 };

const cursorSchema = z
  .string()
  .regex(/^\d{1,16}-\d{1,16}$/)
  .optional()
  .catch(undefined);

function Folded({ text, what }: { text: string; what: string }) {
  const lines = text.trimEnd().split("\n");
  if (lines.length <= MAX_UNFOLDED.lines && text.length <= MAX_UNFOLDED.characters)
    return <pre>{text.trimEnd()}</pre>;
  return (
    <details>
      <summary>
        {what}, {lines.length === 1 ? `${text.length} characters` : `${lines.length} lines`}
      </summary>
      <pre>{text}</pre>
    </details>
  );
}

function EntryContent({ entry }: { entry: TranscriptEntry }) {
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
      const facts = [model, status, time !== undefined && formatDuration(time)].filter(Boolean).join(" · ");
      return (
        <div class="text">
          <strong>Sub-agent {name ?? id}</strong> {facts}
        </div>
      );
    }
  }
}

const renderEntries = (rows: { id: string; entry: TranscriptEntry }[]) =>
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
        <EntryContent entry={entry} />
      </li>
    );
  });

const readEntries = (c: RequestContext, { issue, thread }: ThreadView, { number }: Run, after?: string) =>
  c.var.backing.engine.archive(issue.key, thread.id).transcriptAfter(number, after);

/** The script asks `data-more` for what follows the last entry. */
export async function Transcript({ c, subject, run }: { c: RequestContext; subject: ThreadView; run: Run }) {
  const rows = await readEntries(c, subject, run);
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
      {renderEntries(rows)}
      {rows.length === 0 && !isLive && (
        <li class="quiet">Nothing is recorded. Transcripts are kept for 90 days.</li>
      )}
    </ol>
  );
}

export async function transcriptUpdate(c: RequestContext): Promise<Response> {
  const subject = await readThreadView(c);
  if (!subject.run) throw notFound();
  const rows = await readEntries(c, subject, subject.run, cursorSchema.parse(c.req.query("after")));
  if (subject.run.endedAt !== undefined) c.header("coppice-ended", "true");
  return c.html(<>{renderEntries(rows)}</>);
}
