import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import { succeeded } from "../../sandbox/contract.ts";
import { LogTail } from "../../sandbox/log-tail.ts";
import type { Driver, DriverTurn, Outcome, Result } from "../contract.ts";
import { readOutput } from "../lines.ts";
import { buildLaunch } from "./launch.ts";
import { explainEarlyExit } from "./outcomes.ts";

/** The summary of a long output keeps this many characters of its start, and also its end. */
const SUMMARY_HEAD_LENGTH = 16_000;

/** Any program: the prompt is its standard input, the worktree its folder, and its output the summary. */
export const command: Driver = {
  title: "A command",
  tested: [],
  apis: [],
  abilities: {
    resume: "hand-off",
    fork: "hand-off",
    steer: "interrupt",
    permissions: false,
    mcp: false,
    children: false,
  },
  start: (config, turn) => ({ outcome: run(config, turn) }),
};

async function run(config: HarnessConfig, turn: DriverTurn): Promise<Outcome> {
  const env = {
    ...turn.access?.env,
    ...(turn.model !== undefined && { COPPICE_MODEL: turn.model }),
    ...(turn.effort !== undefined && { COPPICE_EFFORT: turn.effort }),
  };
  const launch = buildLaunch(config, turn, { env });
  const running = await turn.sandbox.start({ ...launch, input: turn.message, signal: turn.signal });

  const log = new LogTail();
  const summary = new LogTail();
  let head = "";
  let length = 0;
  const report = (type: "text" | "notice") => (text: string) => {
    log.addLine(text);
    if (type === "text") {
      summary.addLine(text);
      if (length < SUMMARY_HEAD_LENGTH) head += `${text}\n`.slice(0, SUMMARY_HEAD_LENGTH);
      length += text.length + 1;
    }
    if (text.trim() !== "") turn.onEvent({ type, text });
  };
  const { ending, refusedHosts } = await readOutput(running, report("text"), report("notice"));
  const tailStart = length - summary.text.length;
  const beforeTail = tailStart > head.length ? `${head.trimEnd()}\n[…]\n` : head.slice(0, tailStart);
  const result: Result = succeeded(ending)
    ? { kind: "done", summary: (beforeTail + summary.text).trim() }
    : explainEarlyExit(ending, turn.limits, log.text);
  return { result, refusedHosts };
}
