import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import type { DriverTurn, ModelAccess } from "../../contract.ts";
import { buildLaunch } from "../launch.ts";
import { EXIT_TIMEOUT_MS } from "./session.ts";
import { writeSettings } from "./settings.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;

/** `settings` is an empty folder that lasts for this run. */
export async function prepareLaunch(
  config: HarnessConfig,
  turn: DriverTurn,
  settings: Mount,
): Promise<Launch> {
  const launch = buildLaunch(config, turn, {
    args: [...buildArguments(turn), ...(await writeSettings(turn, settings))],
    settings,
    defaults: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      // The run ends with its result, which would cut off a sub-agent in the background.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
    },
    env: {
      ...(turn.access && buildSignInEnv(turn.access)),
      CLAUDE_CONFIG_DIR: turn.sandbox.pathInside(settings),
    },
  });
  // The session interrupts Claude Code at the time limit. This later limit applies if that fails.
  const time = Math.min(turn.limits.time + 2 * EXIT_TIMEOUT_MS, MAX_TIMER_MS);
  return { ...launch, limits: { ...turn.limits, time } };
}

const buildSignInEnv = ({ kind, url, token }: ModelAccess) => ({
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: kind === "key" ? token : "",
  CLAUDE_CODE_OAUTH_TOKEN: kind === "subscription" ? token : "",
});

function buildArguments({ conversation, fork, model, tools }: DriverTurn): string[] {
  const builtIn = tools?.includes("*") ? undefined : tools?.filter((name) => !name.startsWith("mcp__"));
  return [
    ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    ["--replay-user-messages", "--forward-subagent-text"],
    conversation ? [`--resume=${conversation.id}`, "--allow-account-switch"] : [],
    conversation && fork ? ["--fork-session"] : [],
    model === undefined ? [] : [`--model=${model}`],
    builtIn ? [`--tools=${builtIn.join(",")}`] : [],
  ].flat();
}
