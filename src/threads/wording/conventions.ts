import { cutMiddle } from "../text/cut.ts";
import { fenced, unquoted } from "../text/inert.ts";
import { visible } from "../text/visible.ts";
import { paragraphs } from "./figures.ts";

/** How a repository wants its commits and PRs to read. */
export interface Conventions {
  conventional: boolean;
  /** In the config's own words. */
  style?: string;
  /** Recent subjects. */
  examples: string[];
  template?: string;
}

/** What the agent is asked for. The template is filled in once, for the PR that is still to open. */
export function askedOf(
  { conventional, style, examples, template }: Conventions,
  { opens }: { opens: boolean },
): string {
  const like =
    examples.length > 0 &&
    `Follow the style of the repository's recent ones:\n${examples.map((subject) => `- ${subject}`).join("\n")}`;
  return paragraphs(
    `Begin that last message with a line \`Title: …\`. It is the subject of your commit${opens ? " and the title of the pull request" : ""}. The same style goes for commits that you make yourself.`,
    conventional && "The repository uses Conventional Commits: `type(scope): summary`.",
    style ? `The repository's style: ${style}` : like,
    opens &&
      template &&
      "Give the summary as the repository's pull request template, filled in. Keep all of its headings and checkboxes, and tick only what is true:",
    opens && template && fenced(template),
  );
}

/** Its headings, and the words of its checkboxes. */
function landmarksOf(markdown: string): string[] {
  return [...markdown.matchAll(/^ {0,3}(?:#{1,6} +|[-*] \[[ x]\] +)(.+)$/gim)].map(([, words = ""]) =>
    words.toLowerCase().replaceAll(/[^\p{L}\d]/gu, ""),
  );
}

/** Whether a summary is the template, filled in. */
export function fills(summary: string, template: string): boolean {
  const own = landmarksOf(summary);
  const wanted = landmarksOf(visible(template));
  return (
    wanted.filter((landmark) => own.some((other) => other.startsWith(landmark))).length * 2 >= wanted.length
  );
}

/** The part of a new PR's description that is the people's to edit from then on: the template, filled in or blank. */
export const filledIn = (form: string) => unquoted(cutMiddle(visible(form), 12_000));
