import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import type { Settlement } from "../../../text/settled.ts";
import type { BatchReport, BatchStatus } from "../../model/batch-status.ts";
import { containsPurgedCommit } from "../../wording/base-changes.ts";
import { paragraphs } from "../../wording/format.ts";
import { formatLog } from "../../wording/notices.ts";
import * as words from "../../wording/repository/batch.ts";
import { getBatchStatus, type TrackedPull } from "../batch.ts";
import type { Member, SearchInput } from "../searches.ts";

interface Failure {
  names: string[];
  leftOut: string;
  log: string;
  weakened?: true;
}

/** The part of a search's proof that the rules read. src/merge/search/contract.ts explains it. */
interface Proof extends Pick<BatchReport, "conflicts" | "overlaps" | "tree" | "flaky"> {
  passing: string[];
  failing: Failure[];
  held: { name: string; why: "conflict" | "stacked"; by: string }[];
  unverified: string[];
  baseFails: boolean;
  baseLog?: string;
  runs: number;
}

/** A PR that is left out for a conflict with another, or with the base if there is no `other`. */
export interface Conflict {
  member: Member;
  other?: Member;
  files: string[];
}

/** What a search has found. The maps are by PR. */
export interface Findings {
  proof: Proof;
  leftToCi?: string[];
  notRun?: string;
  purged: Map<number, string>;
  hunks: Map<number, { path: string; hunks: string }[]>;
  settled: Map<number, Settlement[]>;
}

export interface StatusRow {
  number: number;
  status: BatchStatus;
}

type StatusDraft = Omit<BatchStatus, "head" | "detail"> & { detail?: string };

const toRow = ({ number, head }: Member, draft: StatusDraft): StatusRow => ({
  number,
  status: { ...draft, head, detail: draft.detail ?? "", fingerprint: `${draft.kind} ${draft.fingerprint}` },
});

export function listConflicts({ members }: SearchInput, { held, conflicts }: Proof): Conflict[] {
  const find = (name: string) => members.find(({ number }) => String(number) === name);
  return held.flatMap(({ name, why, by }) => {
    const member = find(name);
    const { files = [] } =
      conflicts.find(({ between }) => between.includes(by) && between.includes(name)) ?? {};
    return member && why === "conflict" ? { member, other: find(by), files } : [];
  });
}

/**
 * The conflicts to show before the first run. One with a PR that has not passed before waits for the search, which
 * would often take it back: a PR that is left out holds no other.
 */
export function listEarlyConflicts(input: SearchInput, proof: Proof, pulls: TrackedPull[]): Conflict[] {
  if (proof.unverified.length === 0) return [];
  const getKind = ({ number }: Member) => {
    const pull = pulls.find((one) => one.number === number);
    return pull && getBatchStatus(pull)?.kind;
  };
  const mayPass = (other: Member) => [undefined, "outside", "passes"].includes(getKind(other));
  return listConflicts(input, proof).filter(
    ({ member, other }) => getKind(member) !== "conflicts" && (!other || mayPass(other)),
  );
}

export function buildEarlyStatus(
  input: SearchInput,
  conflict: Conflict,
  hunks: Findings["hunks"],
): StatusRow {
  const draft = conflictStatus(input, conflict, hunks);
  const text = `${draft.text} ${words.REST_IS_SEARCHED}`;
  return toRow(conflict.member, { ...draft, text, fingerprint: `early ${draft.fingerprint}` });
}

/** What a search means for each PR. A fingerprint holds nothing that changes with every PR or base commit. */
export function buildStatuses(input: SearchInput, findings: Findings, config: RepositoryConfig): StatusRow[] {
  const { proof } = findings;
  const conflicts = listConflicts(input, proof);
  function draftStatus(member: Member): StatusDraft {
    const name = String(member.number);
    const purged = findings.purged.get(member.number);
    if (purged) {
      const text = containsPurgedCommit(member.number, input.base.branch, purged);
      return { kind: "unverified", fingerprint: purged, text };
    }
    const failure = proof.failing.find(({ leftOut }) => leftOut === name);
    if (failure) return failingStatus(input, member, failure);
    const conflict = conflicts.find((one) => one.member === member);
    if (conflict) return conflictStatus(input, conflict, findings.hunks);
    const held = proof.held.find((one) => one.name === name);
    if (held)
      return { kind: "blocked", fingerprint: `on ${held.by}`, text: words.blockedBy(Number(held.by)) };
    return proof.passing.includes(name)
      ? passingStatus(input, findings, member)
      : unverifiedStatus(input, findings, config);
  }
  return input.members.map((member) => toRow(member, draftStatus(member)));
}

/** The PR and those that it is stacked on. */
export function listStack({ members }: Pick<SearchInput, "members">, number: number): number[] {
  const found: number[] = [];
  for (let at: number | undefined = number; at !== undefined && !found.includes(at);) {
    found.push(at);
    at = members.find((member) => member.number === at)?.on;
  }
  return found;
}

function failingStatus(input: SearchInput, member: Member, { names, log, weakened }: Failure): StatusDraft {
  const detail = formatLog(log, 4000);
  if (weakened) return { kind: "weakened", fingerprint: "", text: words.EXCLUSION_REASONS.weakened, detail };
  const own = listStack(input, member.number);
  const others = names.map(Number).filter((number) => !own.includes(number));
  const text =
    others.length > 0
      ? words.failsWith(others)
      : words.failsAlone(input.base.branch, member.fails !== undefined);
  return { kind: "fails", fingerprint: others.join(), text, detail };
}

function conflictStatus(
  { base }: SearchInput,
  { member, other, files }: Conflict,
  hunks: Findings["hunks"],
): StatusDraft {
  return {
    kind: "conflicts",
    fingerprint: `${other?.number ?? "base"} ${files.slice(0, 20).join()}`,
    text: words.conflictsWith(other?.number ?? base.branch, files),
    detail: words.formatHunks(hunks.get(member.number) ?? []),
  };
}

function passingStatus({ base, members }: SearchInput, findings: Findings, { number }: Member): StatusDraft {
  const { proof, leftToCi } = findings;
  const settled = findings.settled.get(number) ?? [];
  const notes = paragraphs(
    leftToCi && words.leftToCi(leftToCi),
    settled.length > 0 && words.willSettle(settled),
  );
  return {
    kind: "passes",
    alone: (members.length === 1 && settled.length === 0) || undefined,
    fingerprint: notes,
    text: paragraphs(words.passes(base, proof.tree ?? ""), notes),
  };
}

function unverifiedStatus(
  { base, method }: SearchInput,
  { proof, notRun }: Findings,
  config: RepositoryConfig,
): StatusDraft {
  if (!proof.baseFails)
    return {
      kind: "unverified",
      fingerprint: notRun?.slice(0, 100) ?? "",
      text: notRun ?? words.runLimitReached(proof.runs),
    };
  const isSetup = method.kind === "commands" && proof.baseLog?.startsWith(`$ ${method.setup}\n`);
  const isDetected = !(isSetup ? config.setup : config.verify);
  return {
    kind: "base-fails",
    fingerprint: "",
    text: words.baseFails(base.branch, base.commit, isDetected, proof.baseLog),
    detail: formatLog(proof.baseLog ?? "", 4000),
  };
}
