import { raw } from "hono/html";
import { renderToString } from "hono/jsx/dom/server";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { formatCount } from "../../text/words.ts";
import type { BaseView, PullRow, QueueView, SearchSummary } from "../../threads/views/batches/contract.ts";
import { type RequestContext, threadPath } from "../context.ts";
import { Ago, Pill } from "../parts/basics.tsx";
import { EvidenceLine } from "../parts/evidence-line.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { getBaseId, LandAllButton, StopButton } from "./buttons.tsx";
import { oncePerValue } from "./read.ts";

/** Which rows of each list a page shows, and where the next ones are. */
export interface Window {
  skip: number;
  count: number;
  next: string;
}

interface BaseProps {
  c: RequestContext;
  repository: KnownRepository;
  view: BaseView;
  window: Window;
}

export const searchPath = (repo: number, id: string) => `/batches/${repo}/${id}`;

const renderRow = oncePerValue((row: PullRow, repo: number, repoUrl: string) => {
  const { number, title, thread, label, why, on, evidence } = row;
  const onGitHub = `${repoUrl}/pull/${number}`;
  const inDashboard = thread && threadPath(repo, thread) + (label.tone === "good" ? "/diff" : "");
  return renderToString(
    <li id={`pull-${repo}-${number}`}>
      <Pill tone={label.tone}>{label.text}</Pill>
      <span class="name">
        <a class="id" href={onGitHub}>
          #{number}
        </a>{" "}
        <a href={inDashboard ?? onGitHub}>{title}</a> {on && <small>on #{on}</small>}
      </span>
      <EvidenceLine evidence={evidence} short />
      {why && (
        <div class="why">
          <Markdown text={why} />
        </div>
      )}
    </li>,
  );
});

function Rows({ c, repository, window, rows, name }: BaseProps & { rows: PullRow[]; name: string }) {
  const shown = rows.slice(window.skip, window.skip + window.count);
  const rest = rows.length - window.skip - shown.length;
  const repoUrl = `${c.env.website}/${repository.name}`;
  if (shown.length === 0) return null;
  return (
    <ul class="pulls" aria-label={name}>
      {raw(shown.map((row) => renderRow(row, repository.id, repoUrl)).join(""))}
      {rest > 0 && (
        <li class="rest">
          <a href={window.next}>{formatCount(rest, "more pull request")}</a>
        </li>
      )}
    </ul>
  );
}

function LandingQueue(props: BaseProps & { queue: QueueView; hasWorker: boolean }) {
  const { c, repository, view, queue, hasWorker } = props;
  const { merged, total, status, pausedUntil = 0, rows, canStop } = queue;
  const id = `${getBaseId(repository.id, view.base)}-queue`;
  return (
    <section id={id} class="landing" aria-label="Landing queue">
      <div class="heading">
        <div class="line">
          <h4>Landing queue</h4>
          {total > 0 && (
            <>
              <progress value={merged} max={total} aria-label="Merged" />
              <span>
                {merged} of {total} merged
              </span>
            </>
          )}
        </div>
        {canStop && <StopButton c={c} repo={repository.id} view={view} />}
      </div>
      <div class="status">
        <Markdown text={status} />
        {pausedUntil > Date.now() && (
          <p>
            It waits for GitHub's quota to allow all of its merges, and goes on <Ago time={pausedUntil} />.
          </p>
        )}
        {!hasWorker && <p>No worker is running, so it cannot go on. The operator can start one.</p>}
      </div>
      <Rows {...props} rows={rows} name="Pull requests in the queue" />
    </section>
  );
}

/** One base: its verdict, its landing queue and its open PRs. `search` is the one that the verdict rests on. */
export function Base(props: BaseProps & { search?: SearchSummary; hasWorker: boolean }) {
  const { c, repository, view, search } = props;
  const { base, verdict, notice, queue, rows } = view;
  return (
    <section id={getBaseId(repository.id, base)} class="card base" aria-label={`${repository.name} ${base}`}>
      <div class="heading">
        <div class="line">
          <h3>{base}</h3>
          <Pill tone={verdict.tone}>{verdict.text}</Pill>
          {search && (
            <a class="quiet" href={searchPath(repository.id, search.id)}>
              Conflicts and runs
            </a>
          )}
        </div>
        <LandAllButton c={c} repo={repository.id} view={view} />
      </div>
      {notice && (
        <div class={verdict.tone === "warn" ? "note refused" : "notice quiet"}>
          <Markdown text={notice} />
        </div>
      )}
      {queue && <LandingQueue {...props} queue={queue} />}
      <Rows {...props} rows={rows} name="Open pull requests" />
    </section>
  );
}
