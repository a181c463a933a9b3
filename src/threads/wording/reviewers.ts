import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code } from "../../text/markdown/escape.ts";
import { bullets, paragraphs, shortCode } from "./format.ts";

const CAUSES = {
  "no-members-permission":
    "The App may not see teams. Its owner can add the organisation permission `Members: read` in the App's settings, and an owner of this organisation then accepts the change.",
  "no-access": "It has no access to this repository. Add it under Settings, Collaborators and teams.",
  "unknown-person": "GitHub has no such account. Check the spelling, and write a team as `org/team`.",
  "unknown-team": "There is no such team. Write its name as it is in the address of the team's page.",
  "other-organisation": "Only teams of the organisation that owns this repository can review here.",
  copilot:
    "GitHub did not take the App's request for Copilot. A ruleset that requests Copilot's review automatically can do it instead.",
};

/** A name in `pull-requests.reviewers` that could not be asked for a review. `message` is GitHub's. */
type UnaskedReviewer = { name: string } & (
  | { cause: keyof typeof CAUSES }
  | { cause: "other"; message: string }
);

const explain = (reviewer: UnaskedReviewer) =>
  reviewer.cause === "other" ? `GitHub says ${shortCode(reviewer.message)}` : CAUSES[reviewer.cause];

export const reviewersUnasked = (config: RepositoryConfig, unasked: UnaskedReviewer[]) =>
  paragraphs(
    "Coppice could not ask these reviewers:",
    bullets(unasked.map((reviewer) => `${code(reviewer.name)}: ${explain(reviewer)}`)),
    `They are in \`pull-requests.reviewers\` in ${formatConfigPath(config)}. Coppice tries again on each new pull request, and repeats this message at most once a week.`,
  );
