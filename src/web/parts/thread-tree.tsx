import type { Child } from "hono/jsx";
import type { ThreadSummary } from "../../threads/views/summaries.ts";
import { formatThreadRef } from "../../threads/wording/prompts/delegation.ts";
import { threadPath } from "../context.ts";
import { StatePill } from "./basics.tsx";

interface ThreadFactsProps {
  repo: number;
  repoUrl: string;
  /** The thread whose page this is. */
  current?: string;
}

interface ThreadTreeProps extends ThreadFactsProps {
  threads: ThreadSummary[];
  /** Renders a thread, in place of one line with its state. */
  row?: (thread: ThreadSummary) => Child;
  /** Renders the other issues that a thread has started, as list items. */
  delegated?: (thread: string) => Child[];
}

/** Which thread it is, where it came from, and its PR. */
export function ThreadFacts({
  thread,
  repo,
  repoUrl,
  current,
}: ThreadFactsProps & { thread: ThreadSummary }) {
  const { id, harness, pull, from } = thread;
  return (
    <>
      <a class="id" href={threadPath(repo, id)} aria-current={id === current ? "page" : undefined}>
        {id}
      </a>
      <span class="quiet">
        {from && `${from.how} of ${formatThreadRef(from)} · `}
        {harness}
      </span>
      {pull !== undefined && <a href={`${repoUrl}/pull/${pull}`}>PR #{pull}</a>}
    </>
  );
}

/** An issue's threads, with forks and children under their source. */
export function ThreadTree({ parent, ...props }: ThreadTreeProps & { parent?: string }) {
  const { repo, threads, row, delegated } = props;
  const getParent = ({ from }: ThreadSummary) =>
    from?.repository ? undefined : threads.find(({ id }) => id === from?.thread)?.id;
  const children = threads.filter((thread) => getParent(thread) === parent);
  const otherIssues = (parent && delegated?.(parent)) || [];
  if (children.length + otherIssues.length === 0) return null;
  return (
    <ul class="tree">
      {children.map((thread) => (
        <li id={`thread-${repo}-${thread.id}`}>
          {row?.(thread) ?? (
            <div class="line">
              <StatePill state={thread.state} />
              {thread.name && <span>{thread.name}</span>}
              <ThreadFacts {...props} thread={thread} />
            </div>
          )}
          <ThreadTree {...props} parent={thread.id} />
        </li>
      ))}
      {otherIssues}
    </ul>
  );
}
