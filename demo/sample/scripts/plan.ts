import { stringify } from "yaml";
import type { Script } from "../agent/script.ts";
import { buildTestFile } from "../project.ts";

export const LINKS = {
  title: "Link to a post, in HTML and in Markdown",
  body: "Both kinds of link must lead to the same address.",
};

/** A task writes one function, and the test of it. */
function buildTask(id: string, name: string, source: string, example: [string, string]) {
  const [title, result] = example;
  return {
    id,
    trigger: `## Your task: ${id}`,
    tests: { [`test/${name}.test.js`]: buildTestFile(name, [[[title], result]]) },
    change: { [`src/${name}.js`]: source },
    summary: `${name}("${title}") now gives \`${result}\`.`,
  };
}

const CONTRACT = {
  ...buildTask(
    "contract",
    "address",
    `import { slug } from "./slug.js";

export function address(title) {
  return "/posts/" + slug(title);
}
`,
    ["Ash & Oak", "/posts/ash-oak"],
  ),
  gate: "others-blocked",
} satisfies Script;

export const HTML = {
  ...buildTask(
    "html",
    "html",
    `import { address } from "./address.js";

export function html(title) {
  const text = title.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return '<a href="' + address(title) + '">' + text + "</a>";
}
`,
    ["Ash & Oak", '<a href="/posts/ash-oak">Ash &amp; Oak</a>'],
  ),
  gate: "both-at-work",
} satisfies Script;

const MARKDOWN = {
  ...buildTask(
    "markdown",
    "markdown",
    `import { address } from "./address.js";

export function markdown(title) {
  return "[" + title.replaceAll(/[[\\]]/g, "\\\\$&") + "](" + address(title) + ")";
}
`,
    ["Ash [2]", "[Ash \\[2\\]](/posts/ash-2)"],
  ),
  gate: "both-at-work",
} satisfies Script;

export const TASKS = [CONTRACT, HTML, MARKDOWN];

const toPlanEntry = ({ id, change, tests }: (typeof TASKS)[number], goal: string, after: string[]) => ({
  id,
  do: goal,
  done: "Its test passes.",
  owns: Object.keys({ ...change, ...tests }),
  after,
});

const PLAN = {
  tasks: [
    toPlanEntry(CONTRACT, "Add address(title).", []),
    toPlanEntry(HTML, "Add html(title).", [CONTRACT.id]),
    toPlanEntry(MARKDOWN, "Add markdown(title).", [CONTRACT.id]),
  ],
};

export const PLANNER: Script = {
  trigger: "## How to plan",
  tests: {},
  change: {},
  summary: `Both links need a post's address, so that comes first. The two can then be written at once.

\`\`\`coppice
${stringify(PLAN)}\`\`\``,
};
