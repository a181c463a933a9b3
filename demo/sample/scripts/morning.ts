import type { Script } from "../agent/script.ts";
import { buildTestFile } from "../project.ts";

export const INITIALS = {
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

/** It is at work for five minutes, so that there is a run to watch, steer and stop. */
export const MINUTES = {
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
