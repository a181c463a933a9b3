export const formatList = (items: string[]) => new Intl.ListFormat("en-GB").format(items);

export const formatCount = (count: number, noun: string, plural = `${noun}s`) =>
  `${count} ${count === 1 ? noun : plural}`;

export const firstLine = (text: string) => text.split("\n")[0] ?? "";

export const shortSha = (commit: string) => commit.slice(0, 7);

/** At most `max` UTF-16 units, with no character cut in two. */
export const truncate = (text: string, max: number) =>
  text.length <= max ? text : `${text.slice(0, max - 1).replace(/\p{Surrogate}$/u, "")}…`;

export const REDACTED = "[hidden]";

/** How people mention an App, given its login. */
export const toMention = (login: string) => `@${login.replace(/\[bot\]$/, "").toLowerCase()}`;
