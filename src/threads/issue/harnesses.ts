import { nearest } from "../../text/nearest.ts";
import type { HarnessNames } from "../model/inputs.ts";
import { NO_HARNESS, unknownHarness } from "../wording/notices.ts";

export function chooseHarness(
  wanted: string | undefined,
  harnessNames: HarnessNames,
): { harness: string } | { problem: string } {
  const harness = wanted ?? harnessNames[0];
  if (harness === undefined || harnessNames.length === 0) return { problem: NO_HARNESS };
  return harnessNames.includes(harness)
    ? { harness }
    : { problem: unknownHarness(harness, harnessNames, nearest(harness, harnessNames)) };
}
