import type { Maintainer } from "./maintainer.ts";

/** A commit's files and their patches, as a block of Markdown. */
export const formatChanges = (changes: Awaited<ReturnType<Maintainer["changes"]>>) =>
  `\`\`\`\n${changes.map(({ filename, patch }) => `${filename}\n${patch}`).join("\n")}\n\`\`\``;
