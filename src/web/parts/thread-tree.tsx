import type { Child } from "hono/jsx";
import type { ThreadSummary } from "../../threads/views/summaries.ts";
import { formatThreadRef } from "../../threads/wording/prompts/delegation.ts";
import { threadPath } from "../context.ts";
import { StatePill } from "./basics.tsx";
import { Markdown } from "./markdown.tsx";

interface ThreadTreeProps {
  repo: number;
  repoUrl: string;
  threads: ThreadSummary[];
  /** The thread whose page this is. */
  current?: string;
  /** Renders the other issues that a thread has started, as list items. */
  delegated?: (thread: string) => Child[];
}

/** An issue's threads, with forks and children under their source. */
export function ThreadTree({ parent, ...props }: ThreadTreeProps & { parent?: string }) {
  const { repo, repoUrl, threads, current, delegated } = props;
  const getParent = ({ from }: ThreadSummary) =>
    from?.repository ? undefined : threads.find(({ id }) => id === from?.thread)?.id;
  const children = threads.filter((thread) => getParent(thread) === parent);
  const otherIssues = (parent && delegated?.(parent)) || [];
  if (children.length + otherIssues.length === 0) return null;
  return (
    <ul class="tree">
      {children.map(({ id, state, harness, name, reason, pull, from }) => (
        <li>
          <div class="line">
            <a class="id" href={threadPath(repo, id)} aria-current={id === current ? "page" : undefined}>
              {id}
            </a>
            <StatePill state={state} />
            {name && <span>{name}</span>}
            <span class="quiet">
              {from && `${from.how} of ${formatThreadRef(from)} · `}
              {harness}
            </span>
            {pull !== undefined && <a href={`${repoUrl}/pull/${pull}`}>PR #{pull}</a>}
            {current === undefined && state !== "settled" && (
              <div class="reason quiet">
                <Markdown text={reason} />
              </div>
            )}
          </div>
          <ThreadTree {...props} parent={id} />
        </li>
      ))}
      {otherIssues}
    </ul>
  );
}
