import type { Ending, Limits } from "../../sandbox/contract.ts";
import type { Conversation, DriverTurn, Outcome, Result } from "../contract.ts";

export const failed = (reason: string, log = "") => ({ kind: "failed", reason, log }) as const;

/** `id` is the conversation that the harness reported. Without one, a fork has none: it must not take over its source's. */
export function buildOutcome(
  turn: Pick<DriverTurn, "fork" | "conversation">,
  result: Result,
  { id, refusedHosts = [], reportedCost = 0 }: Partial<Conversation & Pick<Outcome, "refusedHosts">> = {},
): Outcome {
  if (result.kind === "conversation-lost") return { result, refusedHosts };
  const previous = turn.fork ? undefined : turn.conversation;
  return { result, conversation: id === undefined ? previous : { id, reportedCost }, refusedHosts };
}

/** The result for a harness that exited without reporting one. */
export function explainEarlyExit(ending: Ending, limits: Limits, log: string): Result {
  return ending.kind === "stopped" ? ending : failed(explain(ending, limits), log);
}

function explain(ending: Exclude<Ending, { kind: "stopped" }>, limits: Limits): string {
  if (ending.kind === "limit") {
    const amount = "amount" in ending ? ending.amount : (limits[ending.limit] ?? 0);
    return `The agent was stopped ${explainLimit(ending.limit, amount)}`;
  }
  if (ending.kind === "killed" || ending.code === 137) {
    const signal = ending.kind === "killed" ? ending.signal : "SIGKILL";
    return `The agent was killed by ${signal}. If the worker ran out of memory, lower \`concurrency\` in server.yml.`;
  }
  if (ending.code === 127) {
    return "The agent exited with code 127, which means that a program was not found. Install it on the worker, or add its folder to `mounts` in server.yml.";
  }
  return `The agent exited with code ${ending.code} and gave no result. Its log says more.`;
}

function explainLimit(limit: Extract<Ending, { kind: "limit" }>["limit"], amount: number): string {
  switch (limit) {
    case "time":
      return `at its time limit of ${formatDuration(amount)}. Split the task, or raise \`limits.run\` in server.yml.`;
    case "silence":
      return `because it seemed to hang: it printed nothing and got nothing from its model for ${formatDuration(amount)}, not counting the time that a tool may take. If it needs longer, raise \`limits.silence\` in server.yml.`;
    case "output":
      return `because it printed more than ${formatSize(amount)}. If it needs more, raise \`limits.output\` in server.yml.`;
    case "memory":
      return `because its sandbox used more than ${formatSize(amount)} of memory, with its files in /tmp. If it needs more, raise \`limits.memory\` in server.yml.`;
    case "processes":
      return `because its sandbox had more than ${amount} processes and threads. If it needs more, raise \`limits.processes\` in server.yml.`;
    case "disk":
      return `because its checkout and home took more than ${formatSize(amount)} of disk. Have it delete what it does not need, or raise \`limits.disk\` in server.yml.`;
    case "free-disk":
      return `because it was filling the worker's disk, which had less than ${formatSize(amount)} left (\`limits.free-disk\` in server.yml). To make room, the files that it wrote and git ignores were deleted, as were caches and new files too large to save. Have it write less, or give the worker more disk.`;
  }
}

const formatDuration = (time: number) => (time % 60_000 === 0 ? `${time / 60_000} min` : `${time / 1000} s`);

function formatSize(bytes: number): string {
  if (bytes >= 2 ** 30) return `${Number((bytes / 2 ** 30).toFixed(1))} GB`;
  return bytes >= 2 ** 20 ? `${Math.round(bytes / 2 ** 20)} MB` : `${Math.round(bytes / 2 ** 10)} KB`;
}
