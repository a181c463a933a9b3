import type { HarnessNames } from "../../model/inputs.ts";

const MAX_NAME_LENGTH = 50;
const [GREEN, BLUE] = ["2f6f4e", "3b6ea5"];

/** The labels that a repository is given. A harness gets one only where there is a choice. */
export function buildLabels(
  { label, together }: { label: string; together?: { enabled: boolean; label: string } },
  offer: HarnessNames,
) {
  const starting = [
    [label, "An agent works on this, and opens a pull request"],
    [`${label}:plan`, "An agent splits this into tasks for several agents"],
    [`${label}:home`, "An agent directs this repository's threads from here"],
    ...(offer.length > 1
      ? offer.map((name) => [`${label}:${name}`, `The harness ${name} works on this`])
      : []),
  ].map(([name = "", description = ""]) => ({ name, description, color: GREEN }));
  const batch = together?.enabled
    ? [{ name: together.label, description: "Verify this pull request with the agents' own", color: BLUE }]
    : [];
  return [...starting, ...batch].filter(({ name }) => name.length <= MAX_NAME_LENGTH);
}
