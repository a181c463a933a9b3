import { type RepositoryConfig, storedConfigSchema } from "../../../config/schema/repository.ts";
import { type BatchReport, includesHead } from "../../model/batch-status.ts";
import { getBatchStatus, groupIntoBatches, type TrackedPull } from "../../repository/batch.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { listEntries } from "../../repository/landings.ts";
import { getStack, selectParents } from "../../repository/stacks.ts";
import { withCommandForm } from "../../wording/comments.ts";
import { configMistakes } from "../../wording/notices.ts";
import { HALT_REASONS } from "../../wording/repository/batch.ts";
import { summarizeEvidence } from "../evidence.ts";
import type { Label } from "../tones.ts";
import type { BaseView, BatchesView, PullRow, SearchSummary } from "./contract.ts";
import { viewQueue } from "./queue.ts";
import { type BatchFacts, GROUPS, judgeStandings, type Standing } from "./standings.ts";

export interface BatchesFacts {
  document: RepositoryDocument | undefined;
  /** GitHub's last list of open PRs. */
  pulls: TrackedPull[];
  /** The last config without mistakes, and the mistakes of the present one. */
  config?: RepositoryConfig;
  problems: string[];
  /** The latest first. */
  reports: BatchReport[];
}

/** The last paragraph of a status, which points to what the page itself shows. */
const REPORT_LINK = /\n\nThe \[batch report\]\(.*$/;

const isSearching = (document: RepositoryDocument | undefined, base: string) =>
  document?.searches.some((search) => search.base === base && search.running) ?? false;

/** Why nothing can be verified on the base, if that is so. */
function explainHalt({ document, problems }: BatchesFacts, base: string, members: TrackedPull[]) {
  if (problems.length > 0) return configMistakes(problems);
  // A halt ends every proof. It is over for a base once that has a search again.
  const isOver = isSearching(document, base) || document?.proofs.some((proof) => proof.base === base);
  if (!document?.halted || isOver) return undefined;
  // A halt gives each member its reason.
  return members.map(getBatchStatus).find((status) => status?.kind === "unverified")?.text;
}

function sumUp(standings: Standing[], { members, config, isHalted }: BatchFacts, isLanding: boolean): Label {
  if (isHalted) return { text: "Not verified", tone: "warn" };
  if (isLanding) return { text: "Landing", tone: "busy" };
  if (!config.together.enabled) return { text: "Not tested together", tone: "calm" };
  const isMember = new Set(members);
  const own = standings.filter(({ pull }) => isMember.has(pull));
  if (own.length === 0) return { text: "The batch is empty", tone: "calm" };
  const ready = own.filter(({ group }) => group === "ready").length;
  const has = (tone: Label["tone"]) => own.some(({ label }) => label.tone === tone);
  const tone = (["bad", "warn", "busy", "calm"] as const).find(has) ?? "good";
  if (ready === 0 && tone === "busy") return { text: "Being tested", tone };
  const outside = standings.length - own.length;
  return {
    text: `${ready} of ${own.length} ready to land${outside > 0 ? `, ${outside} outside` : ""}`,
    tone: ready > 0 && tone === "bad" ? "warn" : tone,
  };
}

function toRow({ pull, label, why }: Standing, { parents, config, isHalted }: BatchFacts): PullRow {
  const { number, title, head, thread, issue } = pull;
  const results = thread?.checks ?? (issue?.verdict && issue);
  return {
    number,
    title,
    thread: thread?.id,
    label,
    why: why && withCommandForm(why.replace(REPORT_LINK, ""), config["bare-commands"]),
    on: parents.find(({ branch }) => branch === pull.base)?.number,
    evidence: results && !isHalted ? summarizeEvidence(results, head) : undefined,
  };
}

function listOverlapping(report: BatchReport | undefined, ready: TrackedPull[], members: TrackedPull[]) {
  const parents = selectParents(members);
  const byName = new Map(ready.map((pull) => [String(pull.number), pull]));
  const numbers = (report?.overlaps ?? []).flatMap(({ between }) => {
    const [one, other] = between.map((name) => byName.get(name));
    if (!one || !other) return [];
    const isStack = getStack(parents, one).includes(other) || getStack(parents, other).includes(one);
    return isStack ? [] : [one.number, other.number];
  });
  return [...new Set(numbers)].toSorted((one, other) => one - other);
}

/** Whether the search was of these very heads, and nothing has outdated it since. */
function isCurrent({ base, members: searched }: BatchReport, { document, members, isHalted }: BatchFacts) {
  const proof = document?.proofs.find((one) => one.base === base.branch);
  if (isHalted || !proof || proof.outdatedAt !== undefined || isSearching(document, base.branch))
    return false;
  return searched.length === members.length && members.every((pull) => includesHead(searched, pull));
}

const summarizeSearch = ({ id, base, at, members, runs }: BatchReport): Omit<SearchSummary, "isCurrent"> => ({
  id,
  base: base.branch,
  at,
  passed: members.filter(({ kind }) => kind === "passes").length,
  total: members.length,
  runs: runs.length,
});

/** What the dashboard shows of one repository's batches. */
export function viewBatches(facts: BatchesFacts): BatchesView {
  const { document, reports } = facts;
  // A thread may hear that its PR has ended before GitHub's list is read again.
  const open = facts.pulls.filter(({ thread }) => (thread?.pull?.state ?? "open") === "open");
  const config =
    facts.config ?? open.find(({ issue }) => issue)?.issue?.config ?? storedConfigSchema.parse({});
  const batches = groupIntoBatches(open, config);
  const parents = selectParents(open);
  const parentsInBatches = selectParents([...batches.values()].flat(), open);
  const queues = document?.queues ?? [];
  const queued = new Set(queues.flatMap(listEntries).map(({ number }) => number));
  const byBase = new Map<string, TrackedPull[]>(queues.map(({ base }) => [base, []]));
  for (const pull of open.filter(({ number }) => !queued.has(number))) {
    const [{ base }] = getStack(parentsInBatches, pull);
    byBase
      .set(base, byBase.get(base) ?? [])
      .get(base)
      ?.push(pull);
  }
  function findPull(number: number) {
    const pull = facts.pulls.find((one) => one.number === number);
    return pull && { title: pull.title, thread: pull.thread?.id };
  }

  const current = new Set<BatchReport>();
  const bases = [...byBase].map(([base, pulls]): BaseView => {
    const { enabled } = config.together;
    const members = (batches.get(base) ?? []).filter(({ thread }) => enabled || thread);
    const halt = enabled || facts.problems.length > 0 ? explainHalt(facts, base, members) : undefined;
    const batch = { document, config, open, parents, members, isHalted: halt !== undefined };
    const standings = judgeStandings(pulls, batch);
    const ready = standings.flatMap(({ pull, group }) => (enabled && group === "ready" ? pull : []));
    const report = reports.find((one) => one.base.branch === base);
    if (report && enabled && isCurrent(report, batch)) current.add(report);
    const queue = viewQueue(document, base, findPull);
    return {
      base,
      verdict: sumUp(standings, batch, queue !== undefined),
      notice: halt ?? (enabled ? undefined : HALT_REASONS.off(config)),
      rows: GROUPS.flatMap((one) => standings.filter(({ group }) => group === one)).map((one) =>
        toRow(one, batch),
      ),
      ready: ready.map(({ number, head }) => ({ number, head })),
      overlapping: listOverlapping(report, ready, members),
      queue,
    };
  });
  const isOfPull = ({ base }: BaseView) => Number(parents.some(({ branch }) => branch === base));
  return {
    bases: bases.toSorted(
      (one, other) => isOfPull(one) - isOfPull(other) || one.base.localeCompare(other.base),
    ),
    searches: reports.map((report) => ({ ...summarizeSearch(report), isCurrent: current.has(report) })),
    flaky: document?.flakyTests.toReversed() ?? [],
  };
}
