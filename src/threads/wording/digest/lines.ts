// The plain words that the digest's comment and `coppice status` share.

import { formatLocalTime } from "../../../config/schema/cron.ts";
import type { Digest, ReadyPull } from "../../views/digest/contract.ts";
import { pullList } from "../repository/batch.ts";
import { formatCost } from "../spending.ts";

export const HEADINGS = {
  needs: "Needs a person",
  ready: "Ready, in the order in which they would land",
  underWay: "Not ready yet",
  landed: "Landed",
};

const STATUSES: Record<ReadyPull["status"], string> = {
  queued: "in the landing queue",
  batch: "passes together with the others",
  alone: "passes its checks alone",
};

export function describeReady({ status, isProved, after }: ReadyPull): string {
  const parts = [
    STATUSES[status],
    isProved && "proved by tests",
    after.length > 0 && `after ${pullList(after)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export const formatZonedTime = (time: number, timezone: string) =>
  `${formatLocalTime(time, timezone)} ${timezone}`;

export const describeSpending = ({ since, cost }: Digest, timezone: string) =>
  `Cost since ${formatZonedTime(since, timezone)}: ${cost ? formatCost(cost) : "nothing metered"}.`;
