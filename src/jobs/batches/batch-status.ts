import type { Failure, Proof } from "../../merge/contract.ts";
import { update } from "../../merge/update/update.ts";
import type { BatchStatus } from "../../threads/model/batch-status.ts";
import type { Member, SearchInput } from "../../threads/repository/searches.ts";
import { containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatLog } from "../../threads/wording/notices.ts";
import * as words from "../../threads/wording/repository/batch.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { BASE, type SearchResult } from "./search.ts";

type StatusDraft = Omit<BatchStatus, "head" | "detail"> & { detail?: string };

/** What a proof means for one PR. */
export async function buildBatchStatus(
  repo: RepoMirror,
  snapshot: SearchInput,
  searched: SearchResult,
  member: Member,
): Promise<BatchStatus> {
  const { proof } = searched;
  const name = String(member.number);
  const failure = proof.failing.find(({ leftOut }) => leftOut === name);
  const held = proof.held.find((one) => one.name === name);
  let verdict: StatusDraft;
  const purged = searched.purged.get(member.number);
  if (purged)
    verdict = {
      kind: "unverified",
      gist: purged,
      text: containsPurgedCommit(member.number, snapshot.base.branch, purged),
    };
  else if (failure) verdict = failingStatus(snapshot, member, failure);
  else if (held?.why === "conflict") verdict = await conflictStatus(repo, snapshot, proof, member, held.by);
  else if (held) verdict = { kind: "blocked", gist: `on ${held.by}`, text: words.blockedBy(Number(held.by)) };
  else if (proof.passing.includes(name)) verdict = passingStatus(snapshot, proof, name);
  else verdict = unverifiedStatus(snapshot, searched);
  return {
    ...verdict,
    head: member.head,
    gist: `${verdict.kind} ${verdict.gist}`,
    detail: verdict.detail ?? "",
  };
}

function listAncestors({ members }: SearchInput, number: number | undefined): number[] {
  const found: number[] = [];
  for (let at = number; at !== undefined && !found.includes(at);) {
    found.push(at);
    const known = at;
    at = members.find((member) => member.number === known)?.on;
  }
  return found;
}

/** A PR has one parent, so it can go only on top of a stack that holds all the others and its present parent. */
function findStackTarget(snapshot: SearchInput, member: Member, others: number[]): number | undefined {
  const needed = [...others, ...listAncestors(snapshot, member.on)];
  return others.find((top) => needed.every((number) => listAncestors(snapshot, top).includes(number)));
}

function failingStatus(snapshot: SearchInput, member: Member, { names, log }: Failure): StatusDraft {
  const own = listAncestors(snapshot, member.number);
  const others = names.map(Number).filter((number) => !own.includes(number));
  const verdict = { kind: "fails" as const, gist: others.join(), detail: formatLog(log, 4000) };
  if (others.length === 0) {
    const known = member.fails !== undefined;
    return {
      ...verdict,
      text: words.failsAlone(snapshot.base.branch, known),
      repair: known || member.on ? undefined : { log },
    };
  }
  const pull = findStackTarget(snapshot, member, others);
  return { ...verdict, text: words.failsWith(others, pull), repair: pull ? { pull, log } : undefined };
}

async function conflictStatus(
  repo: RepoMirror,
  snapshot: SearchInput,
  proof: Proof,
  member: Member,
  by: string,
): Promise<StatusDraft> {
  const { mirror, author } = repo;
  const { base, members } = snapshot;
  const other = members.find(({ number }) => String(number) === by);
  const files =
    proof.conflicts.find(({ between }) => between.includes(by) && between.includes(String(member.number)))
      ?.files ?? [];
  const tried = await update({
    mirror,
    author,
    ours: member.head,
    theirs: other?.head ?? base.commit,
    message: "Trial",
  });
  const shown =
    tried.kind === "conflicts"
      ? tried.files.filter(({ path }) => files.length === 0 || files.includes(path))
      : [];
  const pull = other && findStackTarget(snapshot, member, [other.number]);
  const mendable = by === BASE ? member.on === undefined : pull !== undefined;
  return {
    kind: "conflicts",
    gist: `${by} ${files.slice(0, 20).join()}`,
    text: words.conflictsWith(other?.number ?? base.branch, files),
    detail: words.formatHunks(shown),
    repair: mendable ? { pull } : undefined,
  };
}

function passingStatus({ base, members }: SearchInput, proof: Proof, name: string): StatusDraft {
  const troubles = [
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
    gist: `${troubles.join()} ${overlaps.map(({ other }) => other).join()}`,
    text: paragraphs(
      words.passes(others, base, proof.tree ?? ""),
      troubles.length > 0 && words.incompatibleWith(troubles),
      ...overlaps.slice(0, 10).map(({ other, files }) => words.overlapsWith(other, files)),
    ),
  };
}

function unverifiedStatus({ base }: SearchInput, { proof, notRun }: SearchResult): StatusDraft {
  if (proof.baseFails) {
    return {
      kind: "base-fails",
      gist: "",
      text: words.baseFails(base.branch, base.commit),
      detail: formatLog(proof.baseLog ?? "", 4000),
    };
  }
  return {
    kind: "unverified",
    gist: notRun?.slice(0, 100) ?? "",
    text: notRun ?? words.runLimitReached(proof.runs),
  };
}
