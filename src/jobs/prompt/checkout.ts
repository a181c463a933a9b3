import { section } from "../../agents/prompt.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { bullets, paragraphs } from "../../threads/wording/format.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { readInstructions } from "../repo/instructions.ts";

// What any agent is told of a checkout. None of it needs a thread.

const MAX_GUIDANCE_LENGTH = 40_000;
/** The agent reads these itself, as far as it needs them. */
const GUIDES = [
  ...[".github/", "", "docs/"].map((folder) => `${folder}CONTRIBUTING.md`),
  ".github/copilot-instructions.md",
];

/** The checks and the repository's instructions. `commit` is the base's, where no change under review can edit them. */
export async function describeCheckout(
  mirror: Mirror,
  { commit, commands }: { commit: string; commands: Commands },
): Promise<string> {
  return paragraphs(section("The checks", describeChecks(commands)), await describeGuidance(mirror, commit));
}

export function describeChecks({ verify, fromCi }: Commands): string {
  if (verify === "ci") return "The project's CI checks each push. Coppice runs no checks of its own.";
  if (!Array.isArray(verify) || verify.length === 0) return "No checks are set up.";
  return paragraphs(
    `These commands must pass, each from the root of the repository:\n${bullets(verify.map((check) => `\`${check}\``))}`,
    fromCi.length > 0 &&
      "They come from the project's CI. If one cannot run here on the base either, leave it alone: CI runs it.",
  );
}

/** The repository's instructions in full, and the names of its other guides. */
export async function describeGuidance(mirror: Mirror, commit: string): Promise<string> {
  const [guidance, ...texts] = await Promise.all([
    readInstructions(mirror, commit, MAX_GUIDANCE_LENGTH),
    ...GUIDES.map((path) => mirror.read(commit, path)),
  ]);
  const guides = GUIDES.flatMap((path, index) =>
    path !== guidance?.path && texts[index]?.trim() ? `\`${path}\`` : [],
  );
  return paragraphs(
    section(
      "The repository's guides",
      guides.length > 0 && `Read what bears on your work in:\n${bullets(guides)}`,
    ),
    guidance && section(`The repository's ${guidance.path}`, guidance.text.trim()),
  );
}
