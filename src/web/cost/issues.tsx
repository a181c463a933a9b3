import type { Issue, IssueKey } from "../../threads/model/documents.ts";
import { isSettled } from "../../threads/model/state.ts";
import { listBudgetUses } from "../../threads/views/budgets.ts";
import { type RequestContext, threadPath } from "../context.ts";
import { Table } from "../parts/basics.tsx";
import { Amount, Budgets } from "./amounts.tsx";
import { linkTo, OPTIONS, type Query } from "./query.tsx";
import type { RecentRepository } from "./recent.tsx";

export async function readIssues(
  c: RequestContext,
  repositories: RecentRepository[],
  now: number,
  query: Query,
) {
  const { ledger, store } = c.env.engine;
  const ids = repositories.map(({ id }) => id);
  const { total, issues } = await ledger.readTopIssues(ids, now, query.unit, Number(query.issues));
  const rows = issues.map(async (spent) => ({
    ...spent,
    issue: await store.read(spent.key),
    repository: repositories.find(({ id }) => id === spent.key.repo),
  }));
  return { total, rows: await Promise.all(rows), website: c.env.website };
}

/** A review of a person's PR, or `/learn`, spends with no thread. That links to GitHub. */
function IssueLink({ at, issue, address }: { at: IssueKey; issue?: Issue; address: string }) {
  const thread = issue?.threads.findLast((one) => !isSettled(one)) ?? issue?.threads.at(-1);
  if (thread) return <a href={threadPath(at.repo, thread.id)}>{thread.task.title}</a>;
  return <a href={address}>{issue?.isPull ? "A person's pull request" : "An issue with no thread"}</a>;
}

export function ByIssue({
  total,
  rows,
  website,
  query,
}: Awaited<ReturnType<typeof readIssues>> & { query: Query }) {
  const { unit } = query;
  const more = OPTIONS.issues.find((count) => Number(count) > rows.length);
  return (
    <section id="issues" class="by-issue stacks">
      <h2>By issue</h2>
      <Table name="By issue" head={["Issue", "Today", "Yesterday", "In all, and its budget"]}>
        {rows.map(({ key, issue, repository, today, yesterday, inAll }) => {
          const budget = repository?.budget ?? issue?.config.budget;
          const settings = budget && inAll && { config: { budget }, limits: issue?.limits };
          return (
            <tr id={`cost-${key.repo}-${key.number}`}>
              <th scope="row">
                <IssueLink
                  at={key}
                  issue={issue}
                  address={`${website}/${repository?.name}/issues/${key.number}`}
                />
                <small>
                  {" "}
                  {repository?.name}#{key.number}
                </small>
              </th>
              <td data-label="Today">
                <Amount usage={today} unit={unit} />
              </td>
              <td data-label="Yesterday">
                <Amount usage={yesterday} unit={unit} />
              </td>
              <td data-label="In all">
                <Amount usage={inAll} unit={unit} />
                {settings && <Budgets uses={listBudgetUses(settings, {}, "issue", inAll)} unit={unit} />}
              </td>
            </tr>
          );
        })}
      </Table>
      {total > rows.length && (
        <p class="quiet">
          The {rows.length} that spent most, of {total.toLocaleString("en")}.{" "}
          {more && (
            <a href={linkTo(query, { issues: more }, "issues")}>Show {total > Number(more) ? more : "all"}</a>
          )}
        </p>
      )}
    </section>
  );
}
