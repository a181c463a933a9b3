import type { Child } from "hono/jsx";
import type { ThreadSummary } from "../../threads/views/summaries.ts";
import { formatThreadRef } from "../../threads/wording/prompts/delegation.ts";
import { threadPath } from "../context.ts";
import { StatePill } from "./basics.tsx";
import { Markdown } from "./markdown.tsx";

interface ThreadTreeProps {
  repo: number;
  /** The repository's page on GitHub. */
  home: string;
  lines: ThreadSummary[];
  /** The thread whose page this is. */
  current?: string;
  /** The other issues that a thread has started, as items of a list. */
  delegated?: (thread: string) => Child[];
}

/** An issue's threads, with forks and children under their source. */
export function ThreadTree({ under, ...all }: ThreadTreeProps & { under?: string }) {
  const { repo, home, lines, current, delegated } = all;
  const sourceOf = ({ from }: ThreadSummary) =>
    from?.repository ? undefined : lines.find(({ id }) => id === from?.thread)?.id;
  const own = lines.filter((line) => sourceOf(line) === under);
  const elsewhere = (under && delegated?.(under)) || [];
  if (own.length + elsewhere.length === 0) return null;
  return (
    <ul class="tree">
      {own.map(({ id, state, harness, name, reason, pull, from }) => (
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
            {pull !== undefined && <a href={`${home}/pull/${pull}`}>PR #{pull}</a>}
            {current === undefined && state !== "settled" && (
              <div class="reason quiet">
                <Markdown text={reason} />
              </div>
            )}
          </div>
          <ThreadTree {...all} under={id} />
        </li>
      ))}
      {elsewhere}
    </ul>
  );
}
