import { code } from "../../../text/markdown/escape.ts";
import {
  canStop,
  getQueue,
  hasEnded,
  hasPendingRequest,
  listEntries,
  listRoundEntries,
} from "../../repository/landings.ts";
import type { Entry, Landings, Queue } from "../../repository/queue/documents.ts";
import { RESTARTS_TO_SAY } from "../../repository/queue/reports.ts";
import { formatCappedList, pullList } from "../../wording/repository/batch.ts";
import { WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import type { PullRow, QueueView } from "./contract.ts";

const MAX_WAITS = 3;

const formatPulls = (entries: Entry[]) => pullList(entries.map(({ number }) => number));
const listWaits = ({ state }: Entry) => (state.is === "waiting" ? state.waits.map(({ text }) => text) : []);
const describeWaits = (waits: string[]) =>
  `It waits for ${formatCappedList([...new Set(waits)], MAX_WAITS)}.`;

function describeEntry({ round }: Queue, entry: Entry): Pick<PullRow, "label" | "why"> {
  const { state, number } = entry;
  switch (state.is) {
    case "merged":
      return { label: { text: "merged", tone: "good" } };
    case "merging":
      return { label: { text: "merging", tone: "busy" } };
    case "enqueued":
      return { label: { text: "in merge queue", tone: "busy" } };
    case "left":
      return { label: { text: "left", tone: "warn" }, why: state.why ?? "Another PR of its stack has left." };
    case "waiting": {
      const tone = state.waits.some(({ on }) => on === "people") ? "warn" : "calm";
      return { label: { text: "waiting", tone }, why: describeWaits(listWaits(entry)) };
    }
    case "ready":
      return round?.pulls.some((pull) => pull.number === number)
        ? { label: { text: round.pass ? "to be merged" : "being tested", tone: "busy" } }
        : { label: { text: "queued", tone: "calm" } };
  }
}

function describeWork(queue: Queue, open: Entry[]): string | undefined {
  const { round, base, unverified } = queue;
  const merging = open.filter(({ state }) => state.is === "merging");
  if (merging.length > 0) return `Merging ${formatPulls(merging)}.`;
  const inRound = listRoundEntries(queue);
  if (inRound.length > 0)
    return round?.pass
      ? `${formatPulls(inRound)} passed on top of ${code(base)}.`
      : `Testing ${formatPulls(inRound)} on top of ${code(base)}.`;
  return open.length === 0 && unverified ? `Testing ${code(base)} as the merges have left it.` : undefined;
}

function describeStatus(queue: Queue): string {
  const open = listEntries(queue).filter((entry) => !hasEnded(entry));
  const enqueued = open.flatMap(({ state, number }) => (state.is === "enqueued" ? number : []));
  const waits = [
    ...open.flatMap(listWaits),
    ...(enqueued.length > 0 ? [WAIT_REASONS.queue(enqueued)] : []),
    ...((queue.restarts ?? 0) >= RESTARTS_TO_SAY ? [WAIT_REASONS.stillBase(queue.base)] : []),
  ];
  const sentences = [describeWork(queue, open), waits.length > 0 && describeWaits(waits)].filter(Boolean);
  if (sentences.length > 0) return sentences.join(" ");
  return open.length > 0 ? "The next round is about to start." : "The landing is ending.";
}

/** Undefined if nothing is landing on the base. */
export function viewQueue(
  document: Landings | undefined,
  base: string,
  findPull: (number: number) => Pick<PullRow, "title" | "thread"> | undefined,
): QueueView | undefined {
  const queue = getQueue(document, base);
  if (!queue) {
    const status =
      "A request to land all is choosing its pull requests. It waits for those still being tested.";
    return hasPendingRequest(document, base)
      ? { rows: [], merged: 0, total: 0, status, canStop: true }
      : undefined;
  }
  const states = queue.entries.map(({ state }) => state.is);
  return {
    rows: listEntries(queue).map((entry) => ({
      number: entry.number,
      title: entry.title ?? "",
      ...findPull(entry.number),
      ...describeEntry(queue, entry),
    })),
    merged: states.filter((state) => state === "merged").length,
    total: states.filter((state) => state !== "left").length,
    status: describeStatus(queue),
    pausedUntil: queue.pausedUntil,
    canStop: canStop(document, base),
  };
}
