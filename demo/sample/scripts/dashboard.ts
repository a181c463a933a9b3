import type { Script } from "../agent.ts";
import { buildTestFile } from "../project.ts";

const INITIALS = {
  trigger: "Add initials() for authors' names",
  body: '`initials("ada king")` should give `AK`.',
  tests: { "test/initials.test.js": buildTestFile("initials", [[["ada king"], "AK"]]) },
  change: {
    "src/initials.js": `export function initials(name) {
  return name.split(/\\s+/).map((part) => part.charAt(0).toUpperCase()).join("");
}
`,
  },
  summary: "initials() gives the first letter of each part of a name.",
};

const MINUTES = {
  trigger: "Show the reading time of a post",
  body: "Count 200 words to the minute, and round up.",
  tests: { "test/minutes.test.js": buildTestFile("minutes", [[["a short post"], 1]]) },
  change: {
    "src/minutes.js": `import { count } from "./count.js";

export function minutes(text) {
  return Math.ceil(count(text) / 200);
}
`,
  },
  summary: "minutes() gives the reading time, rounded up.",
  gate: "never",
} satisfies Script & { body: string };

const VAGUE = {
  trigger: "Make titles nicer",
  body: "They look dull.",
  tests: {},
  change: {},
  summary: "I changed nothing. Should titles be in title case, or only shorter?",
};

/** Left open for whoever tries the dashboard: one goes to review, one works for five minutes, and one needs a person. */
export const DASHBOARD_ISSUES = [INITIALS, MINUTES, VAGUE];
