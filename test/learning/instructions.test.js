import { expect } from "vitest";
import { findInstructions } from "../../src/jobs/repo/instructions.ts";
import { test } from "../worktrees/fixture.js";

const COPILOT = ".github/copilot-instructions.md";
const CLEAR = "rm -rf *.md docs .github; mkdir -p docs .github";

/** Each has the commands that make the files, and the path that is chosen. */
const LAYOUTS = [
  ["touch other.md", "AGENTS.md"],
  ["echo a > AGENTS.md; echo c > CLAUDE.md", "AGENTS.md"],
  ["touch AGENTS.md; echo c > CLAUDE.md; echo g > GEMINI.md", "CLAUDE.md"],
  [`echo g > GEMINI.md; echo c > ${COPILOT}`, "GEMINI.md"],
  [`echo c > ${COPILOT}`, COPILOT],
  ["touch CLAUDE.md", "CLAUDE.md"],
  ["echo a > Agents.md", "Agents.md"],
  ["echo a > AGENTS.md; ln -s AGENTS.md CLAUDE.md", "AGENTS.md"],
  ["echo c > CLAUDE.md; ln -s CLAUDE.md AGENTS.md", "CLAUDE.md"],
  ["echo r > docs/règles.md; ln -s ../docs .github/d; ln -s .github/d/règles.md AGENTS.md", "docs/règles.md"],
  ["printf '# Claude\\r\\n\\r\\n@AGENTS.md\\r\\n' > CLAUDE.md; touch AGENTS.md", "AGENTS.md"],
  ["echo @./docs/rules.md > AGENTS.md; echo r > docs/rules.md", "docs/rules.md"],
  ["printf CLAUDE.md > AGENTS.md; echo c > CLAUDE.md", "CLAUDE.md"],
  ["printf '@docs/rules.md\\nBe brief.' > AGENTS.md; echo r > docs/rules.md", "AGENTS.md"],
  ["echo @missing.md > AGENTS.md", "AGENTS.md"],
  ["ln -s ../outside.md AGENTS.md; echo c > CLAUDE.md", "CLAUDE.md"],
  ["ln -s AGENTS.md AGENTS.md", "blocked"],
  ["ln -s /docs/rules.md AGENTS.md; echo r > docs/rules.md", "blocked"],
];

test("the instructions are in the first file that has any, after links and imports", async ({ project }) => {
  for (const [commands, expected] of LAYOUTS) {
    const commit = await project.commit({}, `${CLEAR}; ${commands}`);
    const { path, isBlocked } = await findInstructions(project.mirror, commit);
    expect(isBlocked ? "blocked" : path, `After ${commands}`).toBe(expected);
  }
});
