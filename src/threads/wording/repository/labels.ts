import type { HarnessNames } from "../../model/inputs.ts";

const MAX_NAME_LENGTH = 50;
const [GREEN, BLUE] = ["2f6f4e", "3b6ea5"];

/** The labels that a repository is given. A harness gets one only where there is a choice. */
export function buildLabels(
  { label, together }: { label: string; together?: { enabled: boolean; label: string } },
  harnessNames: HarnessNames,
) {
  const green = (name: string, description: string) => ({ name, description, color: GREEN });
  const harnesses = harnessNames.length > 1 ? harnessNames : [];
  const starting = [
    green(label, "An agent works on this, and opens a pull request"),
    green(`${label}:plan`, "An agent splits this into tasks for several agents"),
    green(`${label}:home`, "An agent directs this repository's threads from here"),
    ...harnesses.map((name) => green(`${label}:${name}`, `The agent ${name} works on this`)),
  ];
  const batch = together?.enabled
    ? [{ name: together.label, description: "Verify this pull request with the agents' own", color: BLUE }]
    : [];
  return [...starting, ...batch].filter(({ name }) => name.length <= MAX_NAME_LENGTH);
}
