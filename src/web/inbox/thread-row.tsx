import { getButtonNames } from "../../commands/shared/buttons.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { getThread, getUsage } from "../../threads/model/state.ts";
import { summarizeThreadEvidence } from "../../threads/views/evidence.ts";
import type { Row } from "../../threads/views/inbox/rows.ts";
import { getShown } from "../../threads/views/shown.ts";
import type { ThreadSummary } from "../../threads/views/summaries.ts";
import { formatDiffSize } from "../../threads/wording/format.ts";
import { formatCost } from "../../threads/wording/spending.ts";
import { type RequestContext, threadPath } from "../context.ts";
import { Pill, StatePill } from "../parts/basics.tsx";
import { EvidenceLine } from "../parts/evidence-line.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { ThreadButtons } from "../parts/thread-buttons.tsx";
import { ThreadFacts } from "../parts/thread-tree.tsx";
import { readTyped } from "../presses/outcomes.ts";

interface ThreadRowProps {
  c: RequestContext;
  repository: KnownRepository;
  summary: ThreadSummary;
  /** These two are absent where the summary says all, as for a settled issue. */
  issue?: Issue;
  row?: Row;
}

function Quote({ quote: { text, kind, isCut }, path }: { quote: NonNullable<Row["quote"]>; path: string }) {
  return (
    <>
      {kind === "code" && <pre>{text}</pre>}
      {kind === "words" && <blockquote class="text">{text}</blockquote>}
      {kind === "markdown" && (
        <blockquote>
          <Markdown text={text} />
        </blockquote>
      )}
      {isCut && <a href={path}>Read all of it</a>}
    </>
  );
}

interface ButtonsProps {
  c: RequestContext;
  issue: Issue;
  thread: Thread;
  row: Row;
}

async function Buttons({ c, issue, thread, row }: ButtonsProps) {
  const offered = getButtonNames(issue, thread);
  const names = row.buttons.filter((name) => offered.includes(name));
  if (names.length === 0) return <></>;
  const { label, value } = row.text ?? {};
  const id = `buttons-${issue.key.repo}-${thread.id}`;
  return (
    <ThreadButtons
      c={c}
      id={id}
      repo={issue.key.repo}
      thread={thread.id}
      names={names}
      shown={getShown(thread)}
      primary={row.primary}
      box={label ? { label, placeholder: label, text: (await readTyped(c, id)) ?? value } : undefined}
    >
      {value && !label && <input type="hidden" name="text" value={value} />}
    </ThreadButtons>
  );
}

/** One thread: what it needs and why, its facts, and the next step. */
export function ThreadRow({ c, repository, summary, issue, row }: ThreadRowProps) {
  const { id, state, name, reason } = summary;
  const path = threadPath(repository.id, id);
  const thread = state === "settled" ? undefined : getThread(issue, id);
  // While an agent works, the PR's evidence is that of work which is about to be replaced.
  const withPull = row?.label && !repository.lost && thread?.pull?.state === "open" ? thread : undefined;
  const usage = thread && row?.label && getUsage(thread);
  const why = row?.why ?? reason;
  const buttons = issue && thread && row && <Buttons c={c} issue={issue} thread={thread} row={row} />;
  const hasBox = row?.text?.label !== undefined;
  return (
    <div class={row?.label ? "row" : "row brief"}>
      <div class="state">
        {row?.label ? <Pill tone={row.label.tone}>{row.label.text}</Pill> : <StatePill state={state} />}
      </div>
      <div class="about">
        {name && <strong>{name}</strong>}
        {why && (
          <div class="reason">
            <Markdown text={why} />
          </div>
        )}
        {row?.quote && <Quote quote={row.quote} path={path} />}
        {hasBox && buttons}
        {withPull && <EvidenceLine evidence={summarizeThreadEvidence(withPull)} short={row?.isProblem} />}
        <div class="line">
          <ThreadFacts
            thread={summary}
            repo={repository.id}
            repoUrl={`${c.env.website}/${repository.name}`}
          />
          {withPull?.publishing.diff && <span class="quiet">{formatDiffSize(withPull.publishing.diff)}</span>}
          {usage && <span class="quiet">{formatCost(usage)}</span>}
        </div>
      </div>
      <div class="steps">
        {withPull && (
          <a class="button" href={`${path}/diff`} aria-label={`Review ${id}`}>
            Review
          </a>
        )}
        {!hasBox && buttons}
      </div>
    </div>
  );
}
