import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import { MAX_TIMER_MS } from "../../../config/schema/units.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import { type Driver, type DriverTurn, FULL_ABILITIES, type Outcome, type Result } from "../../contract.ts";
import { buildLaunch, withSettingsFolder } from "../launch.ts";
import { buildOutcome, explainEarlyExit, failed } from "../outcomes.ts";
import { getMaxReplyTokens } from "../providers.ts";
import { EXIT_TIMEOUT_MS, Session, type SessionEnd } from "./session.ts";
import { writeSettings } from "./settings.ts";

/** Each turns off a behaviour that came with the option. So a version that refuses one is started again without it. */
const NEWER_OPTIONS = ["--system-prompt-snapshot", "--allow-account-switch"];

/** Claude Code, driven by stream-json. */
export const claude: Driver = {
  title: "Claude Code",
  command: ["claude"],
  install: "npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code",
  tested: ["2.1.358"],
  apis: ["anthropic"],
  subscription: "anthropic",
  cloudSwitches: ["BEDROCK", "MANTLE", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS"].map(
    (cloud) => `CLAUDE_CODE_USE_${cloud}`,
  ),
  abilities: FULL_ABILITIES,
  keepsBrief: true,
  start(config, turn) {
    const session = new Session(turn);
    async function run(settings: Mount): Promise<Outcome> {
      return runWith(await prepareLaunch(config, turn, settings));
    }
    async function runWith(launch: Launch): Promise<Outcome> {
      const end = await session.run(await turn.sandbox.start(launch));
      const unknown = findUnknownOption(end) ?? "";
      const command = launch.command.filter((argument) => argument.split("=")[0] !== unknown);
      if (NEWER_OPTIONS.includes(unknown) && command.length < launch.command.length)
        return runWith({ ...launch, command });
      return buildOutcome(turn, getResult(end, turn), end);
    }
    const outcome = withSettingsFolder({}, run, "/claude").finally(() => session.close());
    return { outcome, steer: (text) => session.steer(text) };
  },
};

/** Claude Code exits at the first option that it does not know, before it has done anything. */
const findUnknownOption = ({ id, log }: SessionEnd) =>
  id === undefined ? /^error: unknown option '(--[\w-]+)/m.exec(log)?.[1] : undefined;

/** Uses the result event and not the exit code: Claude Code can exit with 0 on an error, and can hang after a success. */
function getResult(end: SessionEnd, turn: DriverTurn): Result {
  const { result, ending, id, log, refusal } = end;
  if (refusal) return refusal;
  const unknown = findUnknownOption(end);
  if (unknown) {
    const fix = `If \`command\` in its entry in server.yml has that option, remove it. Otherwise this version is too old: update it on the worker with \`${claude.install}\`.`;
    return failed(`Claude Code does not know the option \`${unknown}\`. ${fix}`, log.trim());
  }
  const details = [log.trim(), ...(result?.errors ?? [])].join("\n").trim();
  if (turn.conversation && id === undefined && details.includes("No conversation found")) {
    return { kind: "conversation-lost" };
  }
  if (!result) return explainEarlyExit(ending, turn.limits, details);
  if (result.subtype === "success" && !result.is_error) return { kind: "done", summary: result.result };
  return failed(explainError(result.api_error_status), details || result.result);
}

function explainError(status: number | null | undefined): string {
  if (!status) return "Claude Code ended with an error. Its log says more.";
  const answer = `The model's API answered ${status}`;
  if (status === 404) return `${answer}. Check the model's name, and \`ANTHROPIC_BASE_URL\` if it is set.`;
  if (status >= 500) return `${answer}: it is down, overloaded or out of reach. Try again later.`;
  return `${answer}: it refused the request. The log gives its reason.`;
}

/** `settings` is an empty folder that lasts for this run. */
async function prepareLaunch(config: HarnessConfig, turn: DriverTurn, settings: Mount): Promise<Launch> {
  const launch = buildLaunch(config, turn, {
    args: [...buildArguments(turn), ...(await writeSettings(turn, settings))],
    settings,
    defaults: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      // The run ends with its result, which would cut off a sub-agent in the background.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      ...(config.context !== undefined && {
        // The first is for a model that Claude Code does not know, and the second for one that it knows.
        CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(config.context),
        CLAUDE_CODE_AUTO_COMPACT_WINDOW: String(config.context),
        CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(getMaxReplyTokens(config.context)),
      }),
      ...buildTimeouts(turn),
    },
    env: {
      // Only the variable for this kind of account has a value.
      ...(turn.access && { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "", ...turn.access.env }),
      CLAUDE_CONFIG_DIR: turn.sandbox.pathInside(settings),
    },
  });
  // The session interrupts Claude Code at the time limit. This later limit applies if that fails.
  const time = Math.min(turn.limits.time + 2 * EXIT_TIMEOUT_MS, MAX_TIMER_MS);
  return { ...launch, limits: { ...turn.limits, time } };
}

function buildTimeouts({ limits }: DriverTurn): Record<string, string> {
  const [tool, reply] = [String(limits.tool), String(limits.reply)];
  return {
    BASH_DEFAULT_TIMEOUT_MS: tool,
    BASH_MAX_TIMEOUT_MS: tool,
    MCP_TOOL_TIMEOUT: tool,
    CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: tool,
    API_TIMEOUT_MS: reply,
    CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: reply,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: reply,
    CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: reply,
    // One more timer for a quiet reply, whose five minutes cannot be changed.
    API_FORCE_IDLE_TIMEOUT: "0",
  };
}

function buildArguments({ conversation, fork, model, effort, tools }: DriverTurn): string[] {
  const builtIn = tools?.includes("*") ? undefined : tools?.filter((name) => !name.startsWith("mcp__"));
  return [
    ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    ["--replay-user-messages", "--forward-subagent-text"],
    conversation ? [`--resume=${conversation.id}`, "--allow-account-switch"] : [],
    conversation && fork ? ["--fork-session"] : [],
    model === undefined ? [] : [`--model=${model}`],
    effort === undefined ? [] : [`--effort=${effort}`],
    builtIn ? [`--tools=${builtIn.join(",")}`] : [],
  ].flat();
}
