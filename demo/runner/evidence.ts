import type { Maintainer } from "./maintainer.ts";

/** The headline and the list with which a PR's description, or its check, begins. */
export const parseEvidence = (text?: string | null) =>
  /^\*\*.+\*\* at \w{7}\.\n(\n- .+)+/m.exec(text ?? "")?.[0] ?? "";

/** It waits for a writer's `/accept`, which the demo never gives. */
export async function isWeakened(maintainer: Maintainer, commit: string): Promise<boolean> {
  const [check] = await maintainer.checks(commit, "agent");
  return check?.output.title === "Weakens the checks";
}
