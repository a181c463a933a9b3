import { getVerdictKind } from "../../checks/verdict.ts";
import type { Thread } from "../model/documents.ts";
import { summarizeThreadEvidence } from "./evidence.ts";

/** Which of a thread's buttons stand under its diff. Land stands out only where nothing speaks against it. */
export function chooseNextSteps(thread: Thread, offered: string[]): { names: string[]; primary?: string } {
  if (offered.includes("accept")) return { names: ["accept"], primary: "accept" };
  if (!offered.includes("land")) return { names: [] };
  const { verdict } = thread.checks;
  if (verdict && getVerdictKind(verdict) === "fails") return { names: ["retry"], primary: "retry" };
  const evidence = summarizeThreadEvidence(thread);
  // CI may fail on the base too, or in a check that is not required, so the landing queue has the last word.
  if ([evidence?.verdict.tone, evidence?.ci?.tone].includes("bad"))
    return { names: ["retry", "land"], primary: "retry" };
  const { kind, head } = thread.batchStatus ?? {};
  const isLeftOut = head === thread.pushed && (kind === "fails" || kind === "conflicts");
  const isFine = evidence?.verdict.tone === "good" && evidence.ci?.tone !== "warn" && !isLeftOut;
  return { names: ["land"], primary: isFine ? "land" : undefined };
}
