import type { Child } from "hono/jsx";
import { shortSha } from "../../text/words.ts";
import type { State } from "../../threads/model/state.ts";
import type { Tone } from "../../threads/views/tones.ts";
import { formatDistance, formatTime } from "../../threads/wording/format.ts";

const TONES: Record<State, Tone> = {
  queued: "calm",
  blocked: "calm",
  working: "busy",
  "needs-you": "warn",
  limited: "calm",
  snoozed: "calm",
  // Only evidence is green. A PR in review may well fail.
  "in-review": "calm",
  failed: "bad",
  settled: "calm",
};

export const Pill = ({ tone, children }: { tone: Tone; children: Child }) => (
  <span class={`pill ${tone}`}>{children}</span>
);

export const StatePill = ({ state }: { state: State }) => (
  <Pill tone={TONES[state]}>{state.replace("-", " ")}</Pill>
);

export function Ago({ time }: { time: number }) {
  return (
    <time datetime={new Date(time).toISOString()} title={formatTime(time)}>
      {formatDistance(time, Date.now())}
    </time>
  );
}

export const Commit = ({ id }: { id: string }) => <code title={id}>{shortSha(id)}</code>;

interface TableProps {
  name: string;
  head: Child[];
  /** The columns that a phone leaves out, counted from 1. */
  minor?: (3 | 4 | 5 | 6)[];
  children: Child;
}

/** A table that is wider than the screen scrolls by itself, also by keyboard. */
export function Table({ name, head, minor = [], children }: TableProps) {
  return (
    <div class="scroll" tabindex={0} role="region" aria-label={name}>
      <table class={minor.map((column) => `minor-${column}`).join(" ")}>
        <thead>
          <tr>
            {head.map((cell) => (
              <th scope="col">{cell}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Rows with no value are left out. */
export const DefinitionList = ({ rows }: { rows: [string, Child][] }) => (
  <dl class="facts">
    {rows
      .filter(([, value]) => Boolean(value))
      .map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </>
      ))}
  </dl>
);

export function Choices({
  name,
  choices,
}: {
  name: string;
  choices: { label: Child; href: string; chosen: boolean }[];
}) {
  return (
    <nav class="choices" aria-label={name}>
      {choices.map(({ label, href, chosen }) => (
        <a href={href} aria-current={chosen ? "true" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

export const Empty = ({ children }: { children: Child }) => <p class="empty">{children}</p>;
