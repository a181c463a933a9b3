import { z } from "zod";
import { printable } from "../../text/printable.ts";
import type { Run } from "../../threads/model/documents.ts";
import type { TranscriptEntry } from "../../threads/model/transcript.ts";
import { formatDuration } from "../../threads/wording/format.ts";
import { notFound, type RequestContext } from "../context.ts";
import { type ThreadView, readThreadView } from "./view.tsx";
import { ENTRIES_PER_RUN } from "../../engine/archive.ts";

const MAX_UNFOLDED = { lines: 8, characters: 800 };

const cursorSchema = z
  .string()
  .regex(/^\d{1,16}-\d{1,16}$/)
  .optional()
  .catch(undefined);

function Folded({ text: raw, what, isOutput }: { text: string; what: string; isOutput?: boolean }) {
  const text = isOutput ? printable(raw) : raw;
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
      return <div class="text">{printable(entry.text).trimEnd()}</div>;
    case "tool":
      return (
        <>
          <strong>{entry.name}</strong>
          <Folded text={entry.detail} what="Input" />
        </>
      );
    case "tool-result":
      return <Folded text={entry.text || "(no output)"} what={entry.failed ? "Failed" : "Output"} isOutput />;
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
    const classes = [
      entry.type,
      "failed" in entry && entry.failed && "failed",
      "child" in entry && entry.child && "of-child",
    ];
    const className = classes.flatMap((mark) => (mark ? `is-${mark}` : [])).join(" ");
    return (
      <li data-entry={id} class={className}>
        <EntryContent entry={entry} />
      </li>
    );
  });

const readEntries = (c: RequestContext, { issue, thread }: ThreadView, { number }: Run, after?: string) =>
  c.env.engine.archive(issue.key, thread.id).transcriptAfter(number, after);

/** assets/coppice.js polls the URL in `data-more` for new entries. */
export async function Transcript({ c, view, run }: { c: RequestContext; view: ThreadView; run: Run }) {
  const rows = await readEntries(c, view, run);
  const isLive = run.endedAt === undefined;
  return (
    <ol
      id="transcript"
      class="card transcript"
      tabindex={0}
      aria-label={`Transcript of run ${run.number}`}
      data-more={isLive ? `${view.path}/transcript?run=${run.number}` : undefined}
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
  const view = await readThreadView(c);
  if (!view.run) throw notFound();
  const rows = await readEntries(c, view, view.run, cursorSchema.parse(c.req.query("after")));
  if (view.run.endedAt !== undefined) c.header("coppice-ended", "true");
  return c.html(<>{renderEntries(rows)}</>);
}
