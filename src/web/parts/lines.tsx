import type { Line } from "../../threads/cards.ts";
import { threadPath } from "../context.ts";
import { StatePill } from "./figures.tsx";
import { Markdown } from "./markdown.tsx";

interface Lines {
  repo: number;
  /** The repository's page on GitHub. */
  home: string;
  lines: Line[];
  /** The thread whose page this is. */
  current?: string;
}

/** An issue's threads, with forks and children under their source. */
export function ThreadTree({ under, ...all }: Lines & { under?: string }) {
  const { repo, home, lines, current } = all;
  const sourceOf = ({ from }: Line) => lines.find(({ id }) => id === from?.thread)?.id;
  const own = lines.filter((line) => sourceOf(line) === under);
  if (own.length === 0) return null;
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
              {from && `${from.how} of ${from.thread} · `}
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
    </ul>
  );
}
