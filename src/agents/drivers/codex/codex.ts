import { symlink } from "node:fs/promises";
import { join } from "node:path";
import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import type { Driver, DriverTurn, Outcome, Result } from "../../contract.ts";
import { couldNotRun, cutShort, outcomeOf, unchanged } from "../outcomes.ts";
import { conversationMount, launchOf } from "../launch.ts";
import { withSettingsFolder } from "../settings-folder.ts";
import { Dialogue, type Heard } from "./session.ts";
import type { CodexTurn } from "./protocol.ts";
import { configOf, worktreeOf } from "./settings.ts";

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
    const dialogue = new Dialogue(turn);
    const outcome = run(config, turn, dialogue)
      .catch((error: unknown) => ({ ...couldNotRun(error), conversation: unchanged(turn) }))
      .finally(() => dialogue.close());
    return { outcome, steer: (text) => dialogue.say(text) };
  },
};

async function run(config: HarnessConfig, turn: DriverTurn, dialogue: Dialogue): Promise<Outcome> {
  if (turn.signal.aborted)
    return { result: { kind: "stopped" }, conversation: unchanged(turn), refusedHosts: [] };
  return withSettingsFolder(
    { "config.toml": configOf(turn) },
    (home) => converse(config, turn, dialogue, home),
    "/codex",
  );
}

async function converse(
  config: HarnessConfig,
  turn: DriverTurn,
  dialogue: Dialogue,
  home: Mount,
): Promise<Outcome> {
  // Codex keeps settings, rules and databases beside its conversations. Only `sessions` outlives the run.
  await symlink(turn.sandbox.pathOf(conversationMount(turn)), join(home.source, "sessions"));
  // It ignores the AGENTS.md of a project that is not trusted, but reads its own.
  await symlink(join(worktreeOf(turn), "AGENTS.md"), join(home.source, "AGENTS.md"));
  const heard = await dialogue.hold(await turn.sandbox.start(codexLaunch(config, turn, home)));
  return outcomeOf(turn, resultOf(heard, turn), heard);
}

function codexLaunch(config: HarnessConfig, turn: DriverTurn, home: Mount): Launch {
  const launch = launchOf(config, turn);
  return {
    ...launch,
    command: [...config.command, "app-server"],
    place: { ...launch.place, mounts: [...launch.place.mounts, conversationMount(turn), home] },
    env: { ...launch.env, CODEX_HOME: turn.sandbox.pathOf(home) },
  };
}

function resultOf({ end, ending, log }: Heard, turn: DriverTurn): Result {
  if (!end) return cutShort(ending, turn.limits, log);
  switch (end.kind) {
    case "stopped":
      return end;
    case "turn":
      return end.turn.status === "completed"
        ? { kind: "done", summary: end.summary }
        : failure(end.turn, log);
    case "refused": {
      // Its errors do not tell a missing file from a damaged one. Any other cause will stop the new start as well.
      if (end.method === "thread/resume" || end.method === "thread/fork")
        return { kind: "conversation-lost" };
      const reason = `Codex refused to start (\`${end.method}\`). Its log says why, and \`coppice doctor\` checks its version.`;
      return { kind: "failed", reason, log: `${log}${end.error}` };
    }
  }
}

function failure({ error }: CodexTurn, log: string): Result {
  const cause = error?.codexErrorInfo;
  if (cause === "usageLimitExceeded") return { kind: "limited" };
  if (cause === "serverOverloaded")
    return { kind: "overloaded", cause: "it told Codex that it is overloaded" };
  const evidence = [log.trim(), error?.message, error?.additionalDetails].filter(Boolean).join("\n");
  return { kind: "failed", reason: explain(cause), log: evidence };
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
