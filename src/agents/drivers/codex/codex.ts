import { symlink } from "node:fs/promises";
import { join } from "node:path";
import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import type { Driver, DriverTurn, Outcome, Result } from "../../contract.ts";
import { buildErrorOutcome, explainEarlyExit, buildOutcome, getUnchangedConversation } from "../outcomes.ts";
import { getConversationMount, buildLaunch } from "../launch.ts";
import { withSettingsFolder } from "../settings-folder.ts";
import { Session, type SessionEnd } from "./session.ts";
import type { CodexTurn } from "./protocol.ts";
import { buildConfig, getWorktreePath } from "./settings.ts";

/** Codex, driven through its app server. */
export const codex: Driver = {
  title: "Codex",
  command: ["codex"],
  install: "npm install --global @openai/codex",
  tested: ["0.177.3"],
  apis: ["openai"],
  subscription: "openai",
  abilities: {
    resume: "native",
    fork: "native",
    steer: "native",
    permissions: true,
    mcp: true,
    children: true,
  },
  start(config, turn) {
    const session = new Session(turn);
    const outcome = run(config, turn, session)
      .catch((error: unknown) => ({
        ...buildErrorOutcome(error),
        conversation: getUnchangedConversation(turn),
      }))
      .finally(() => session.close());
    return { outcome, steer: (text) => session.steer(text) };
  },
};

async function run(config: HarnessConfig, turn: DriverTurn, session: Session): Promise<Outcome> {
  if (turn.signal.aborted)
    return { result: { kind: "stopped" }, conversation: getUnchangedConversation(turn), refusedHosts: [] };
  return withSettingsFolder(
    { "config.toml": buildConfig(turn) },
    (home) => converse(config, turn, session, home),
    "/codex",
  );
}

async function converse(
  config: HarnessConfig,
  turn: DriverTurn,
  session: Session,
  home: Mount,
): Promise<Outcome> {
  // Codex keeps settings, rules and databases beside its conversations. Only `sessions` outlives the run.
  await symlink(turn.sandbox.pathInside(getConversationMount(turn)), join(home.source, "sessions"));
  // It ignores the AGENTS.md of a project that is not trusted, but reads its own.
  await symlink(join(getWorktreePath(turn), "AGENTS.md"), join(home.source, "AGENTS.md"));
  const heard = await session.run(await turn.sandbox.start(buildCodexLaunch(config, turn, home)));
  return buildOutcome(turn, getResult(heard, turn), heard);
}

function buildCodexLaunch(config: HarnessConfig, turn: DriverTurn, home: Mount): Launch {
  const launch = buildLaunch(config, turn);
  return {
    ...launch,
    command: [...config.command, "app-server"],
    mounts: { ...launch.mounts, extra: [...launch.mounts.extra, getConversationMount(turn), home] },
    env: { ...launch.env, CODEX_HOME: turn.sandbox.pathInside(home) },
  };
}

function getResult({ end, ending, log }: SessionEnd, turn: DriverTurn): Result {
  if (!end) return explainEarlyExit(ending, turn.limits, log);
  switch (end.kind) {
    case "stopped":
      return end;
    case "turn":
      return end.turn.status === "completed"
        ? { kind: "done", summary: end.summary }
        : explainFailure(end.turn, log);
    case "refused": {
      // Its errors do not tell a missing file from a damaged one. Any other cause will stop the new start as well.
      if (end.method === "thread/resume" || end.method === "thread/fork")
        return { kind: "conversation-lost" };
      const reason = `Codex refused to start (\`${end.method}\`). Its log says why, and \`coppice doctor\` checks its version.`;
      return { kind: "failed", reason, log: `${log}${end.error}` };
    }
  }
}

function explainFailure({ error }: CodexTurn, log: string): Result {
  const cause = error?.codexErrorInfo;
  if (cause === "usageLimitExceeded") return { kind: "limited" };
  if (cause === "serverOverloaded")
    return { kind: "overloaded", cause: "it told Codex that it is overloaded" };
  const details = [log.trim(), error?.message, error?.additionalDetails].filter(Boolean).join("\n");
  return { kind: "failed", reason: explain(cause), log: details };
}

function explain(cause: unknown): string {
  switch (cause) {
    case "modelNotFound":
      return "The model's API does not know the model. Check its name.";
    case "contextWindowExceeded":
      return "The conversation no longer fits in the model's context. Split the task, or go on in a new thread.";
    default:
      return "Codex ended with an error. Its log says more.";
  }
}
