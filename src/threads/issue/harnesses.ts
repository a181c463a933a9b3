import { nearest } from "../../text/nearest.ts";
import type { HarnessNames } from "../model/inputs.ts";
import { NO_HARNESS, unknownHarness } from "../wording/notices.ts";

export function chooseHarness(
  wanted: string | undefined,
  offer: HarnessNames,
): { harness: string } | { problem: string } {
  const harness = wanted ?? offer[0];
  if (harness === undefined || offer.length === 0) return { problem: NO_HARNESS };
  return offer.includes(harness)
    ? { harness }
    : { problem: unknownHarness(harness, offer, nearest(harness, offer)) };
}
