import type { Mount } from "../../../sandbox/contract.ts";
import { type Driver, type DriverTurn, FULL_ABILITIES, type Outcome, type Result } from "../../contract.ts";
import { withSettingsFolder } from "../launch.ts";
import { buildOutcome, explainEarlyExit, failed } from "../outcomes.ts";
import { prepareLaunch } from "./launch.ts";
import { Session, type SessionEnd } from "./session.ts";

/** Claude Code, driven by stream-json. */
export const claude: Driver = {
  title: "Claude Code",
  command: ["claude"],
  install: "npm install --global @anthropic-ai/claude-code",
  tested: ["2.1.358"],
  apis: ["anthropic"],
  subscription: "anthropic",
  abilities: FULL_ABILITIES,
  start(config, turn) {
    const session = new Session(turn);
    async function run(settings: Mount): Promise<Outcome> {
      const end = await session.run(await turn.sandbox.start(await prepareLaunch(config, turn, settings)));
      return buildOutcome(turn, getResult(end, turn), end);
    }
    const outcome = withSettingsFolder({}, run, "/claude").finally(() => session.close());
    return { outcome, steer: (text) => session.steer(text) };
  },
};

/** Uses the result event and not the exit code: Claude Code can exit with 0 on an error, and can hang after a success. */
function getResult({ result, ending, id, log }: SessionEnd, turn: DriverTurn): Result {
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
