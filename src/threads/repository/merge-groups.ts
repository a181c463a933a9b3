import { z } from "zod";
import type { EffectRequest } from "../model/effects.ts";

/** GitHub's list of branches can lag behind its webhooks by this much. */
export const GROUP_LAG_MS = 15_000;

/** A commit of GitHub's merge queue. It is kept for as long as GitHub has it, so that it is answered once. */
const mergeGroup = z.object({
  commit: z.string(),
  base: z.string(),
  seenAt: z.number(),
  /** Its checks are shown as pending, and `verify-group` has taken over. */
  isPending: z.boolean().optional(),
  isAnswered: z.boolean().optional(),
});

export const mergeGroupsSchema = z.object({ mergeGroups: z.array(mergeGroup).default([]) });

export type MergeGroup = z.output<typeof mergeGroup>;
export type MergeGroups = z.output<typeof mergeGroupsSchema>;

export type MergeGroupEvent =
  /** With `listedAt`, these are all that GitHub had at that time. */
  | { type: "groups-seen"; groups: Pick<MergeGroup, "commit" | "base">[]; listedAt?: number }
  | { type: "group-pending" | "group-answered"; commit: string; seenAt: number }
  | { type: "group-ended"; commit: string };

export const listOpenGroups = (document: MergeGroups | undefined) =>
  (document?.mergeGroups ?? []).filter(({ isAnswered }) => !isAnswered);

export const findOpenGroup = (document: MergeGroups | undefined, commit: string) =>
  listOpenGroups(document).find((group) => group.commit === commit);

/** The owner of its trials, which end with it. */
export const getGroupOwner = ({ commit, seenAt }: MergeGroup) => `group/${commit}/${seenAt}`;

export function applyToMergeGroups(
  document: MergeGroups,
  event: MergeGroupEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const known = document.mergeGroups;
  /** The job of a group that is pending ends its checks and its trials. */
  function remove(ended: MergeGroup[]): EffectRequest[] {
    document.mergeGroups = document.mergeGroups.filter((group) => !ended.includes(group));
    return listOpenGroups({ mergeGroups: ended })
      .filter(({ isPending }) => isPending)
      .map(({ commit }) => ({
        effect: { type: "verify-group", installation, commit },
      }));
  }
  switch (event.type) {
    case "groups-seen": {
      const { groups, listedAt = 0 } = event;
      const isIn = (some: { commit: string }[], commit: string) => some.some((one) => one.commit === commit);
      const added = groups.filter(({ commit }) => !isIn(known, commit));
      const ended = known.filter(
        ({ commit, seenAt }) => !isIn(groups, commit) && seenAt + GROUP_LAG_MS < listedAt,
      );
      if (added.length + ended.length === 0) return undefined;
      document.mergeGroups = [...known, ...added.map(({ commit, base }) => ({ commit, base, seenAt: now }))];
      const answers = added.map(({ commit }): EffectRequest => ({
        effect: { type: "answer-group", installation, commit },
      }));
      return [...remove(ended), ...answers];
    }
    case "group-pending": {
      const group = findOpenGroup(document, event.commit);
      if (group?.seenAt === event.seenAt) group.isPending = true;
      // Also for a group that has just ended, whose pending checks must end too.
      return [{ effect: { type: "verify-group", installation, commit: event.commit } }];
    }
    case "group-answered": {
      const group = findOpenGroup(document, event.commit);
      if (group?.seenAt !== event.seenAt) return undefined;
      group.isAnswered = true;
      return [];
    }
    case "group-ended":
      return remove(known.filter(({ commit }) => commit === event.commit));
  }
}
