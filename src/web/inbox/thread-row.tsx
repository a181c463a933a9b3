import { getButtonNames } from "../../commands/shared/buttons.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { activeRun, getThread, getUsage } from "../../threads/model/state.ts";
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

function Buttons({ c, issue, thread, row }: ButtonsProps) {
  const offered = getButtonNames(issue, thread);
  const names = row.buttons.filter((name) => offered.includes(name));
  if (names.length === 0) return null;
  const { label, value } = row.text ?? {};
  return (
    <ThreadButtons
      c={c}
      repo={issue.key.repo}
      thread={thread.id}
      names={names}
      shown={getShown(thread)}
      primary={row.primary}
      box={label ? { label, placeholder: label, text: value } : undefined}
    >
      {value && !label && <input type="hidden" name="text" value={value} />}
    </ThreadButtons>
  );
}

/** The thread, if it waits for a person and has a PR to look at. */
function findReviewable({ repository, summary, issue, row }: ThreadRowProps): Thread | undefined {
  const thread = getThread(issue, summary.id);
  return row?.label && !repository.lost && thread?.pull?.state === "open" ? thread : undefined;
}

/** Its id, agent, PR, size and cost. */
export function RowFacts(props: ThreadRowProps) {
  const { c, repository, summary, issue, row } = props;
  const thread = getThread(issue, summary.id);
  // The cost of a run that is under way is not in the document.
  const usage = thread && row?.label && !activeRun(thread) && getUsage(thread);
  const diff = findReviewable(props)?.publishing.diff;
  return (
    <div class="line">
      <ThreadFacts thread={summary} repo={repository.id} repoUrl={`${c.env.website}/${repository.name}`} />
      {diff && <span class="quiet">{formatDiffSize(diff)}</span>}
      {usage && <span class="quiet">{formatCost(usage)}</span>}
    </div>
  );
}

/** One thread: what it needs and why, and the next step. An issue's only thread has its facts in the heading. */
export function ThreadRow(props: ThreadRowProps & { hasFacts: boolean }) {
  const { c, repository, summary, issue, row, hasFacts } = props;
  const { id, state, name, reason } = summary;
  const path = threadPath(repository.id, id);
  const thread = getThread(issue, id);
  const reviewable = findReviewable(props);
  const why = row?.why ?? reason;
  const buttons = issue && thread && row && <Buttons c={c} issue={issue} thread={thread} row={row} />;
  const hasBox = row?.text?.label !== undefined;
  return (
    <div class={row?.label ? "row" : "row brief"}>
      <div class="state">
        {row?.label ? <Pill tone={row.label.tone}>{row.label.text}</Pill> : <StatePill state={state} />}
      </div>
      <div class="about">
        {name && <strong>{name} </strong>}
        {reviewable && row?.showsEvidence && <EvidenceLine evidence={summarizeThreadEvidence(reviewable)} />}
        {why && (
          <div class="reason">
            <Markdown text={why} />
          </div>
        )}
        {row?.quote && <Quote quote={row.quote} path={path} />}
        {hasFacts && <RowFacts {...props} />}
      </div>
      <div class="next-step">
        {reviewable && (
          <a class="button" href={`${path}/diff`} aria-label={`Review ${id}`}>
            Review
          </a>
        )}
        {!hasBox && buttons}
      </div>
      {hasBox && buttons}
    </div>
  );
}
