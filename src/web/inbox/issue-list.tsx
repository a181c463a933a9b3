import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { formatCount } from "../../text/words.ts";
import { getState } from "../../threads/model/state.ts";
import { REPOSITORY, type RepositoryDocument } from "../../threads/repository/decide.ts";
import { waitsForPerson } from "../../threads/views/inbox/listing.ts";
import { describeRows } from "../../threads/views/inbox/rows.ts";
import { type IssueSummary, summarizeThread, type ThreadSummary } from "../../threads/views/summaries.ts";
import { hasVersion, type RequestContext, threadPath } from "../context.ts";
import { Ago, Empty } from "../parts/basics.tsx";
import { ThreadTree } from "../parts/thread-tree.tsx";
import { flatten, type IssueTree } from "./issue-trees.ts";
import { type IssueList, MAX_RESULTS, readVersion } from "./sections.ts";
import { RowFacts, ThreadRow } from "./thread-row.tsx";

type Details = Awaited<ReturnType<typeof readDetails>>;

interface Surroundings {
  c: RequestContext;
  repositories: Map<number, KnownRepository>;
}

/** Rows come from the documents, so that they hold whatever an older release left out of a summary. */
async function readDetails({ c, repositories: known }: Surroundings, summaries: IssueSummary[]) {
  const { store, repositories } = c.env.engine;
  const documents = new Map<number, Promise<RepositoryDocument | undefined>>();
  async function read({ repo, number }: IssueSummary) {
    const issue = await store.read({ repo, number });
    if (!issue) return undefined;
    if (!documents.has(repo) && issue.threads.some((thread) => getState(thread) === "in-review"))
      documents.set(repo, repositories.read({ repo, number: REPOSITORY }));
    return { issue, rows: describeRows(issue, await documents.get(repo), known.get(repo)?.lost) };
  }
  const open = summaries.filter(({ section }) => section !== "settled");
  const details = await Promise.all(
    open.map((summary) =>
      read(summary).catch((error: unknown) => {
        const { repo, number } = summary;
        c.env.log.error({ err: error, repo, number }, "The inbox shows only the summary of an issue");
        return undefined;
      }),
    ),
  );
  return new Map(open.map((summary, index) => [summary, details[index]]));
}

function IssueItem({ tree, ...rest }: Surroundings & { tree: IssueTree; details: Details }) {
  const { c, repositories, details } = rest;
  const { repo, number, title, at, listing } = tree.issue;
  const repository = repositories.get(repo);
  if (!repository) return null;
  const repoUrl = `${c.env.website}/${repository.name}`;
  const { issue, rows } = details.get(tree.issue) ?? {};
  const threads = issue?.threads.map((thread) => summarizeThread(issue, thread)) ?? tree.issue.threads;
  const only = threads.length === 1 ? threads[0] : undefined;
  const about = (summary: ThreadSummary) => ({ c, repository, summary, issue, row: rows?.get(summary.id) });
  const delegated = (thread: string) =>
    tree.children
      .filter(({ parentThread }) => parentThread === thread)
      .map((child) => <IssueItem tree={child} {...rest} />);
  return (
    <li class="issue" id={`issue-${repo}-${number}`}>
      <div class="heading">
        <h3>
          <a href={threadPath(repo, listing.thread ?? threads[0]?.id ?? "")}>{title}</a>
        </h3>
        {only && <RowFacts {...about(only)} />}
        <span class="quiet">
          <a href={`${repoUrl}/issues/${number}`}>
            {repository.name}#{number}
          </a>{" "}
          · <Ago time={(waitsForPerson(listing.section) && -listing.rank) || at} />
        </span>
      </div>
      <ThreadTree
        repo={repo}
        repoUrl={repoUrl}
        threads={threads}
        delegated={delegated}
        row={(summary) => <ThreadRow {...about(summary)} hasFacts={!only} />}
      />
    </li>
  );
}

function getHint({ id, total }: IssueList): string | undefined {
  if (total < 2) return undefined;
  if (id !== "results") return waitsForPerson(id) ? "longest waiting first" : undefined;
  return total === MAX_RESULTS ? "the best matches only; more words narrow it down" : "best match first";
}

/** A section, or a search's results. With no issues it is left out, unless `ifEmpty` says something in their place. */
export async function IssueSection({
  list,
  ifEmpty,
  ...rest
}: Surroundings & { list: IssueList; ifEmpty?: string }) {
  const { c } = rest;
  const { id, name, total, trees, moved, more } = list;
  const version = `${await readVersion(c, list)}${ifEmpty ? "." : ""}`;
  const attributes = { id, class: "section", "data-live": "", "data-version": version };
  if (hasVersion(c, version)) return <section {...attributes} data-unchanged="" />;
  if (total === 0 && !ifEmpty) return <section {...attributes} />;
  const details = await readDetails(rest, trees.flatMap(flatten));
  return (
    <section {...attributes} aria-labelledby={`${id}-name`}>
      <div class="heading">
        <h2 id={`${id}-name`}>
          {name} <span class="count">{total}</span>
        </h2>
        <small>
          {getHint(list)}
          {id === "in-review" && total > 1 && (
            <>
              {" "}
              · <a href="/batches">land them together</a>
            </>
          )}
        </small>
      </div>
      {trees.length > 0 && (
        <ul class="card list" id={`${id}-list`}>
          {trees.map((tree) => (
            <IssueItem tree={tree} details={details} {...rest} />
          ))}
        </ul>
      )}
      {trees.length + moved === 0 && !more && <Empty>{ifEmpty}</Empty>}
      {moved > 0 && <p class="quiet">{formatCount(moved, "is", "are")} shown above, with related work.</p>}
      {more && (
        <p class="more" data-incomplete={more.isIncomplete ? "" : undefined}>
          <a href={more.href}>Show {more.count} more</a>
        </p>
      )}
    </section>
  );
}
