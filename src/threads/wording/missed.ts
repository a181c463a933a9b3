// With no webhook, Coppice sees a text only as it is now.

export const rewordedMeanwhile = (by: string) =>
  `@${by} The text here was edited after your request and before Coppice saw it, so nothing was started. Read it, then comment \`/agent\` to start.`;

export const commandEdited = (by: string) =>
  `@${by} Your comment was edited, and Coppice did not act on it, since an edit is not a command. Post the command as a new comment.`;
