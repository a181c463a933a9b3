import type { Mount } from "../../../sandbox/contract.ts";
import { type Driver, type DriverTurn, FULL_ABILITIES, type Outcome, type Result } from "../../contract.ts";
import { buildLaunch, linkConversation, withSettingsFolder } from "../launch.ts";
import { buildOutcome, explainEarlyExit, failed } from "../outcomes.ts";
import type { CodexTurn } from "./protocol.ts";
import { Session, type SessionEnd } from "./session.ts";
import { buildConfig } from "./settings.ts";

/** Codex, driven through its app server. */
export const codex: Driver = {
  title: "Codex",
  command: ["codex"],
  install: "npm install --global @openai/codex",
  tested: ["0.177.3"],
  apis: ["openai"],
  subscription: "openai",
  abilities: FULL_ABILITIES,
  keepsBrief: true,
  start(config, turn) {
    const session = new Session(turn);
    async function run(home: Mount): Promise<Outcome> {
      // Codex keeps settings, rules and databases beside its conversations. Only `sessions` outlives the run.
      await linkConversation(turn, home, "sessions");
      const env = { CODEX_HOME: turn.sandbox.pathInside(home) };
      const launch = buildLaunch(config, turn, { args: ["app-server"], settings: home, env });
      const end = await session.run(await turn.sandbox.start(launch));
      return buildOutcome(turn, getResult(end, turn), end);
    }
    // Codex sends the AGENTS.md of its home again, whole, whenever that has changed. So the decisions are not in it.
    const files = { "config.toml": buildConfig(config, turn), "AGENTS.md": turn.brief?.text ?? "" };
    const outcome = withSettingsFolder(files, run, "/codex");
    return { outcome: outcome.finally(() => session.close()), steer: (text) => session.steer(text) };
  },
};

function getResult({ endReason, ending, log }: SessionEnd, turn: DriverTurn): Result {
  if (!endReason) return explainEarlyExit(ending, turn.limits, log);
  if (endReason.kind === "stopped") return endReason;
  if (endReason.kind === "turn")
    return endReason.turn.status === "completed"
      ? { kind: "done", summary: endReason.summary }
      : explainFailure(endReason.turn, log);
  // Its errors do not distinguish a missing file from a damaged one. Any other cause will also stop the restart.
  if (endReason.method === "thread/resume" || endReason.method === "thread/fork")
    return { kind: "conversation-lost" };
  const reason = `Codex refused to start (\`${endReason.method}\`). Its log says why, and \`coppice doctor\` checks its version.`;
  return failed(reason, log + endReason.error);
}

function explainFailure({ error }: CodexTurn, log: string): Result {
  const cause = error?.codexErrorInfo;
  if (cause === "usageLimitExceeded") return { kind: "limited" };
  if (cause === "serverOverloaded")
    return { kind: "overloaded", cause: "it told Codex that it is overloaded" };
  const details = [log.trim(), error?.message, error?.additionalDetails].filter(Boolean).join("\n");
  if (cause === "modelNotFound")
    return failed("The model's API does not know the model. Check its name.", details);
  const reason =
    cause === "contextWindowExceeded"
      ? "The conversation no longer fits in the model's context. Split the task, or go on in a new thread."
      : "Codex ended with an error. Its log says more.";
  return failed(reason, details);
}
