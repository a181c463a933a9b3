import { formatTime } from "./format.ts";

/** Under a reply, while only urgent writes are made. */
export const otherWritesWait = (until: number) =>
  `<sub>Coppice has nearly used up its hourly quota of writes to GitHub. Status comments, checks and new pull requests wait until ${formatTime(Math.ceil(until / 60_000) * 60_000)}. Commands and merges go on.</sub>`;
