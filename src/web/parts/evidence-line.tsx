import type { EvidenceSummary } from "../../threads/views/evidence.ts";
import { Pill } from "./basics.tsx";

/** The verdict on a PR's head, the state of its CI, and the main finding. `short` leaves out the finding. */
export function EvidenceLine({
  evidence,
  short,
}: {
  evidence: EvidenceSummary | undefined;
  short?: boolean;
}) {
  if (!evidence) return null;
  const { verdict, ci, detail } = evidence;
  return (
    <span class="evidence-line">
      <Pill tone={verdict.tone}>{verdict.text}</Pill> {ci && <Pill tone={ci.tone}>{ci.text}</Pill>}{" "}
      {detail && !short && <span class="quiet">{detail}.</span>}
    </span>
  );
}
