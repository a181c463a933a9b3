import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import { type BatchStatus, includesHead, type TogetherCheck } from "../../model/batch-status.ts";
import { withCommandForm } from "../../wording/comments.ts";
import { EXCLUSION_REASONS } from "../../wording/repository/batch.ts";
import { explainExclusion, needsAcceptance, findUnacceptedParent, type TrackedPull } from "../batch.ts";
import type { RepositoryDocument } from "../decide.ts";
import { isLanding } from "../landings.ts";
import type { SearchInput } from "../searches.ts";
import { getHeadState, listWaiting } from "./heads.ts";
import type { StatusRow } from "./statuses.ts";

/** A person's PR outside the batch gets its check only if it changed this recently, so a new installation leaves old PRs alone. */
const RECENT_MS = 3600_000;

/** A status to store in a PR's document, and its check. */
export interface Publication {
  pull: TrackedPull;
  status: BatchStatus;
  check: TogetherCheck;
  config: RepositoryConfig;
}

/** The open PRs, and the repository's document from about the same time. */
export interface Seen {
  document: RepositoryDocument | undefined;
  open: TrackedPull[];
}

function toPublication(pull: TrackedPull, status: BatchStatus, config: RepositoryConfig): Publication {
  const { head, kind, fingerprint, detail } = status;
  const text = withCommandForm(status.text, config["bare-commands"]);
  return { pull, status, config, check: { number: pull.number, head, kind, fingerprint, detail, text } };
}

/** The members whose checks are the batch's to write. A landing writes those of its own PRs. */
export const listMembers = ({ document, open }: Seen, config: RepositoryConfig) =>
  open.filter((pull) => !explainExclusion(pull, open, config) && !isLanding(document, pull.number));

/** The verdicts that still concern a member's head. */
export function planVerdicts(seen: Seen, rows: StatusRow[], config: RepositoryConfig): Publication[] {
  return listMembers(seen, config).flatMap((pull) => {
    const row = rows.find(({ number, status }) => number === pull.number && status.head === pull.head);
    return row ? toPublication(pull, row.status, config) : [];
  });
}

/** What the green checks of a search rest on. */
export const toProof = ({ base }: SearchInput, rows: StatusRow[], tree: string | undefined) => ({
  base: base.branch,
  commit: base.commit,
  pulls: rows.flatMap(({ number, status: { kind, head } }) => (kind === "passes" ? { number, head } : [])),
  tree,
});

export function planExclusions(
  { document, open }: Seen,
  config: RepositoryConfig,
  now: number,
): Publication[] {
  return open.flatMap((pull) => {
    const text = explainExclusion(pull, open, config);
    const isOld = !pull.issue && now - pull.updatedAt > RECENT_MS;
    if (!text || isOld || isLanding(document, pull.number)) return [];
    const kind = getExclusionKind(pull, open, text);
    return toPublication(pull, { head: pull.head, kind, fingerprint: text, text, detail: "" }, config);
  });
}

function getExclusionKind(pull: TrackedPull, open: TrackedPull[], reason: string) {
  if (pull.thread?.init) return "outside";
  if (needsAcceptance(pull)) return "weakened";
  const parent = findUnacceptedParent(pull, open);
  return parent && reason === EXCLUSION_REASONS.unacceptedParent(parent.number) ? "blocked" : "outside";
}

/** Whether any check shows or promises a verdict. */
export const hasVerdicts = (document: RepositoryDocument | undefined) =>
  (document?.proofs.length ?? 0) > 0 || listWaiting(document).length > 0;

/** Nothing can be verified. Membership goes by each PR's stored config, since the current config may be the cause. */
export function planHalt({ document, open }: Seen, why: string): Publication[] {
  return open.flatMap((pull) => {
    const { issue, number, head } = pull;
    if (!issue || explainExclusion(pull, open, issue.config) || isLanding(document, number)) return [];
    if (!hasVerdicts(document) && !issue.config.together.enabled) return [];
    const fingerprint = why.slice(0, 2000);
    return toPublication(
      pull,
      { head, kind: "unverified", fingerprint, text: why, detail: "" },
      issue.config,
    );
  });
}

/** The listed heads that no open PR has. Read the document before the PRs, or a new head would count as gone. */
export const listGoneHeads = ({ document, open }: Seen) =>
  (document?.heads ?? []).filter((head) => !includesHead(open, head));

/** Whether the PR's head may need a pending check, as far as its stored config tells. */
export function mayHaveJoined({ document, open }: Seen, pull: TrackedPull): boolean {
  const config = pull.issue?.config;
  const state = getHeadState(document, pull) ?? "outside";
  return state === "outside" && config?.together.enabled === true && !explainExclusion(pull, open, config);
}
