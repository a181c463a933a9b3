import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Failure, Proof } from "../../merge/search/contract.ts";
import { update } from "../../merge/update/update.ts";
import type { BatchStatus } from "../../threads/model/batch-status.ts";
import type { Member, SearchInput } from "../../threads/repository/searches.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatLog } from "../../threads/wording/notices.ts";
import * as words from "../../threads/wording/repository/batch.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import type { SearchResult } from "./search.ts";
import { BASE } from "./combining.ts";

type StatusDraft = Omit<BatchStatus, "head" | "detail"> & { detail?: string };

/** What the result of a search means for one PR. */
export async function buildBatchStatus(
  repo: RepoMirror,
  input: SearchInput,
  result: SearchResult,
  member: Member,
  config: RepositoryConfig,
): Promise<BatchStatus> {
  const { proof } = result;
  const name = String(member.number);
  const failure = proof.failing.find(({ leftOut }) => leftOut === name);
  const held = proof.held.find((one) => one.name === name);
  const purged = result.purged.get(member.number);
  let status: StatusDraft;
  if (purged) {
    const text = containsPurgedCommit(member.number, input.base.branch, purged);
    status = { kind: "unverified", fingerprint: purged, text };
  } else if (failure?.weakened) {
    const detail = formatLog(failure.log, 4000);
    status = { kind: "weakened", fingerprint: "", text: words.EXCLUSION_REASONS.weakened, detail };
  } else if (failure) status = failingStatus(input, member, failure);
  else if (held?.why === "conflict") status = await conflictStatus(repo, input, proof, member, held.by);
  else if (held)
    status = { kind: "blocked", fingerprint: `on ${held.by}`, text: words.blockedBy(Number(held.by)) };
  else if (proof.passing.includes(name)) status = passingStatus(input, result, name);
  else status = unverifiedStatus(input, result, config);
  return { detail: "", ...status, head: member.head, fingerprint: `${status.kind} ${status.fingerprint}` };
}

function listAncestors({ members }: SearchInput, number: number | undefined): number[] {
  const found: number[] = [];
  for (let at = number; at !== undefined && !found.includes(at);) {
    found.push(at);
    at = members.find((member) => member.number === at)?.on;
  }
  return found;
}

/** The PR to stack `member` on. A PR has one parent, so that PR's stack must contain all `others` and the current parent. */
function findStackTarget(input: SearchInput, member: Member, others: number[]): number | undefined {
  const needed = [...others, ...listAncestors(input, member.on)];
  return others.find((top) => needed.every((number) => listAncestors(input, top).includes(number)));
}

function failingStatus(input: SearchInput, member: Member, { names, log }: Failure): StatusDraft {
  const own = listAncestors(input, member.number);
  const others = names.map(Number).filter((number) => !own.includes(number));
  const status = { kind: "fails" as const, fingerprint: others.join(), detail: formatLog(log, 4000) };
  if (others.length === 0) {
    const known = member.fails !== undefined;
    return {
      ...status,
      text: words.failsAlone(input.base.branch, known),
      repair: known || member.on ? undefined : { log },
    };
  }
  const pull = findStackTarget(input, member, others);
  return { ...status, text: words.failsWith(others, pull), repair: pull ? { pull, log } : undefined };
}

async function conflictStatus(
  { mirror, author }: RepoMirror,
  input: SearchInput,
  proof: Proof,
  member: Member,
  by: string,
): Promise<StatusDraft> {
  const { base, members } = input;
  const other = members.find(({ number }) => String(number) === by);
  const files =
    proof.conflicts.find(({ between }) => between.includes(by) && between.includes(String(member.number)))
      ?.files ?? [];
  const theirs = other?.head ?? base.commit;
  const merge = await update({ mirror, author, ours: member.head, theirs, message: "Trial" });
  const shown =
    merge.kind === "conflicts"
      ? merge.files.filter(({ path }) => files.length === 0 || files.includes(path))
      : [];
  const pull = other && findStackTarget(input, member, [other.number]);
  const isRepairable = by === BASE ? member.on === undefined : pull !== undefined;
  return {
    kind: "conflicts",
    fingerprint: `${by} ${files.slice(0, 20).join()}`,
    text: words.conflictsWith(other?.number ?? base.branch, files),
    detail: words.formatHunks(shown),
    repair: isRepairable ? { pull } : undefined,
  };
}

function passingStatus(
  { base, members }: SearchInput,
  { proof, leftToCi }: SearchResult,
  name: string,
): StatusDraft {
  const incompatible = [
    ...proof.failing.filter(({ names }) => names.includes(name)).map(({ leftOut }) => leftOut),
    ...proof.held.filter(({ why, by }) => why === "conflict" && by === name).map((held) => held.name),
  ].map(Number);
  const overlaps = proof.overlaps
    .filter(({ between }) => between.includes(name) && between.every((one) => proof.passing.includes(one)))
    .map(({ between, files }) => ({ other: Number(between.find((one) => one !== name)), files }));
  const others = proof.passing.filter((one) => one !== name).map(Number);
  return {
    kind: "passes",
    alone: members.length === 1 || undefined,
    fingerprint: `${incompatible.join()} ${overlaps.map(({ other }) => other).join()}`,
    text: paragraphs(
      words.passes(others, base, proof.tree ?? ""),
      leftToCi && words.leftToCi(leftToCi),
      incompatible.length > 0 && words.incompatibleWith(incompatible),
      ...overlaps.slice(0, 10).map(({ other, files }) => words.overlapsWith(other, files)),
    ),
  };
}

function unverifiedStatus(
  { base, method }: SearchInput,
  { proof, notRun }: SearchResult,
  config: RepositoryConfig,
): StatusDraft {
  if (!proof.baseFails)
    return {
      kind: "unverified",
      fingerprint: notRun?.slice(0, 100) ?? "",
      text: notRun ?? words.runLimitReached(proof.runs),
    };
  const detail = formatLog(proof.baseLog ?? "", 4000);
  const isSetup = method.kind === "commands" && proof.baseLog?.startsWith(`$ ${method.setup}\n`);
  const isDetected = !(isSetup ? config.setup : config.verify);
  return {
    kind: "base-fails",
    fingerprint: "",
    text: words.baseFails(base.branch, base.commit, isDetected, proof.baseLog),
    detail,
  };
}
