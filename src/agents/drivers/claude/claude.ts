import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import type { Mount } from "../../../sandbox/contract.ts";
import type { Driver, DriverTurn, Outcome, Result } from "../../contract.ts";
import { buildErrorOutcome, explainEarlyExit, buildOutcome, getUnchangedConversation } from "../outcomes.ts";
import { withSettingsFolder } from "../settings-folder.ts";
import { Session, type SessionEnd } from "./session.ts";
import { prepareLaunch } from "./launch.ts";

/** Claude Code, driven by stream-json. */
export const claude: Driver = {
  title: "Claude Code",
  command: ["claude"],
  install: "npm install --global @anthropic-ai/claude-code",
  tested: ["2.1.358"],
  apis: ["anthropic"],
  subscription: "anthropic",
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
  const converse = async (settings: Mount) => {
    const running = await turn.sandbox.start(await prepareLaunch(config, turn, settings));
    const heard = await session.run(running);
    return buildOutcome(turn, getResult(heard, turn), heard);
  };
  return withSettingsFolder({}, converse, "/claude");
}

/** The events decide, since Claude Code can exit 0 on an error, and can hang after a success. */
function getResult({ result, ending, id, log }: SessionEnd, turn: DriverTurn): Result {
  const details = [log.trim(), ...(result?.errors ?? [])].join("\n").trim();
  if (turn.conversation && id === undefined && details.includes("No conversation found")) {
    return { kind: "conversation-lost" };
  }
  if (!result) return explainEarlyExit(ending, turn.limits, details);
  if (result.subtype === "success" && !result.is_error) return { kind: "done", summary: result.result };
  return { kind: "failed", reason: explainError(result.api_error_status), log: details || result.result };
}

function explainError(status: number | null | undefined): string {
  if (!status) return "Claude Code ended with an error. Its log says more.";
  const answer = `The model's API answered ${status}`;
  if (status === 404) return `${answer}. Check the model's name, and \`ANTHROPIC_BASE_URL\` if it is set.`;
  if (status >= 500) return `${answer}: it is down, overloaded or out of reach. Try again later.`;
  return `${answer}: it refused the request. The log gives its reason.`;
}
