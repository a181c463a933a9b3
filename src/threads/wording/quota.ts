import { formatTime } from "./format.ts";

/** Under a reply, while only urgent writes are made. */
export const otherWritesWait = (until: number) =>
  `<sub>Coppice keeps the rest of its hourly quota of writes to GitHub for merges and replies. Status comments, checks and new pull requests wait until ${formatTime(Math.ceil(until / 60_000) * 60_000)}.</sub>`;
