import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import { LogTail } from "../../sandbox/log-tail.ts";
import type { Driver, DriverTurn, Outcome, Result } from "../contract.ts";
import { buildErrorOutcome, explainEarlyExit } from "./outcomes.ts";
import { buildLaunch } from "./launch.ts";
import { forEachLine } from "../lines.ts";

/** Of a long output, the summary has this many characters of the start, and the end. */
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
  start: (config, turn) => ({ outcome: run(config, turn).catch(buildErrorOutcome) }),
};

async function run(config: HarnessConfig, turn: DriverTurn): Promise<Outcome> {
  const launch = buildLaunch(config, turn);
  const running = await turn.sandbox.start({
    ...launch,
    env: {
      ...launch.env,
      ...turn.access?.env,
      ...(turn.model === undefined ? {} : { COPPICE_MODEL: turn.model }),
    },
    input: turn.message,
    signal: turn.signal,
  });

  const log = new LogTail();
  const summary = new LogTail();
  let head = "";
  let length = 0;
  function report(type: "text" | "notice", text: string): void {
    log.add(`${text}\n`);
    if (type === "text") {
      summary.add(`${text}\n`);
      if (length < SUMMARY_HEAD_LENGTH) head += `${text.slice(0, SUMMARY_HEAD_LENGTH)}\n`;
      length += text.length + 1;
    }
    if (text.trim() !== "") turn.onEvent({ type, text });
  }
  try {
    await Promise.all([
      forEachLine(running.stdout, (line) => report("text", line)),
      forEachLine(running.stderr, (line) => report("notice", line)),
    ]);
  } catch (error) {
    running.stop();
    await running.ended;
    throw error;
  }

  const { ending, refusedHosts } = await running.ended;
  const whole = length > summary.text.length ? `${head}[…]\n${summary.text}` : summary.text;
  const result: Result =
    ending.kind === "exit" && ending.code === 0
      ? { kind: "done", summary: whole.trim() }
      : explainEarlyExit(ending, turn.limits, log.text);
  return { result, refusedHosts };
}
