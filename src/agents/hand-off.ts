import type { AgentEvent } from "./contract.ts";
import { section } from "./prompt.ts";

/** About 6,000 tokens. */
const MAX_HAND_OFF_LENGTH = 24_000;

type TranscriptEntry =
  | Exclude<AgentEvent, { type: "conversation" | "child" }>
  | { type: "message" | "notice"; text: string; child?: string }
  | { type: "child"; name?: string; model?: string; status: string; time?: number };

interface PastRun {
  name: string;
  /** Who sent the request. */
  from: string;
  request: string;
  outcome: string;
  summary: string;
  transcript: TranscriptEntry[];
}

export interface RunHistory {
  runs: PastRun[];
  changedFiles: string[];
}

function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const ends = `${text.slice(0, maxLength / 2)}\n[…]\n${text.slice(-maxLength / 2)}`;
  return ends.replaceAll(/\p{Surrogate}/gu, "");
}

function keepLatest(items: string[], room: number, noun: string): string {
  const kept: string[] = [];
  for (const item of items.toReversed()) {
    room -= item.length + 2;
    if (room < 0) break;
    kept.unshift(item);
  }
  const omitted = items.length - kept.length;
  return [...(omitted > 0 ? [`(${omitted} more ${noun} left out.)`] : []), ...kept].join("\n");
}

/** A result does not name its call, and parallel calls end in any order. So only a call that ran alone gets its result. */
function formatCommands({ transcript }: PastRun): string[] {
  const steps = transcript.flatMap((entry) =>
    (entry.type === "tool" || entry.type === "tool-result") && !entry.child ? entry : [],
  );
  const items: string[] = [];
  let openCalls = 0;
  for (const [index, step] of steps.entries()) {
    if (step.type === "tool") {
      openCalls++;
      items.push(`- ${step.name}: ${shorten(step.detail, 300)}`);
      continue;
    }
    const ranAlone =
      openCalls === 1 && steps[index - 1]?.type === "tool" && steps[index + 1]?.type !== "tool-result";
    openCalls = Math.max(0, openCalls - 1);
    const output = shorten(step.text.trim(), 400).replaceAll("\n", "\n  ");
    const call = ranAlone ? `${items.pop()}\n ` : "- One of the earlier calls";
    items.push(`${call} ${step.failed ? "failed" : "gave"}: ${output}`);
  }
  return items;
}

/** Summarises earlier runs for an agent that cannot resume them. `file` holds the output of `formatTranscript`. */
export function buildHandOff(
  title: string,
  { runs, changedFiles }: RunHistory,
  file: string,
  budget = MAX_HAND_OFF_LENGTH,
): string {
  const files = changedFiles.map((path) => `- ${path}`);
  const reports = runs.map(
    ({ name, from, request, outcome, summary }) =>
      `### ${name} (${outcome})\nAsked by ${from}: ${shorten(request, budget / 16)}\nReported: ${shorten(summary, budget / 6) || "(nothing)"}\n`,
  );
  const commands = runs.flatMap(formatCommands);
  return section(
    title,
    keepLatest(reports, budget * 0.55, "runs"),
    files.length > 0 && `Changed files:\n${keepLatest(files, budget * 0.1, "files")}`,
    commands.length > 0 && `Commands and their results:\n${keepLatest(commands, budget * 0.3, "commands")}`,
    `The full transcript is in ${file}.`,
  );
}

/** A sub-agent's entries are indented. */
function formatEntry(entry: TranscriptEntry): string {
  if (entry.type === "child") {
    const time = entry.time !== undefined && `${Math.round(entry.time / 1000)} s`;
    const facts = [entry.model, entry.status, time].filter(Boolean).join(", ");
    return `[sub-agent] ${entry.name ?? "unnamed"} (${facts})`;
  }
  const text = entry.type === "tool" ? `[${entry.name}] ${entry.detail}` : `[${entry.type}] ${entry.text}`;
  return "child" in entry && entry.child ? text.replaceAll(/^/gm, "    ") : text;
}

export function formatTranscript({ runs }: RunHistory): string {
  return runs
    .map(({ name, outcome, summary, transcript }) =>
      [`# ${name} (${outcome})`, ...transcript.map(formatEntry), `[summary] ${summary}`].join("\n"),
    )
    .join("\n\n");
}
