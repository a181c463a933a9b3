import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import { type Driver, type DriverRun, type DriverTurn, FULL_ABILITIES } from "../../contract.ts";
import { buildLaunch } from "../launch.ts";
import { startSteerableRun } from "../steering.ts";
import type { Dialect } from "./dialect.ts";
import { runAgent } from "./run.ts";
import { restoreSessionFiles, saveSessionFiles } from "./session-files.ts";

const DIALECT: Dialect = {
  title: "The agent",
  signInAdvice:
    "In its entry in server.yml, set `api` if it uses a provider's usual key, or list the variables of its own key under `secrets`.",
};

/** Any agent that speaks the Agent Client Protocol. Its abilities are detected in each run. */
export const acp: Driver = {
  title: "An ACP agent",
  tested: [],
  apis: [],
  abilities: { ...FULL_ABILITIES, resume: "native-or-hand-off", fork: "native-or-hand-off" },
  start: (config, turn) => startInHome(config, turn, DIALECT),
};

/** Starts an agent whose settings Coppice does not know, and which keeps its session files in its home. */
export function startInHome(config: HarnessConfig, turn: DriverTurn, dialect: Dialect): DriverRun {
  return startSteerableRun(turn, async (queue) => {
    const startedAt = Date.now();
    const launch = buildLaunch(config, turn, { env: turn.access?.env });
    if (turn.conversation && turn.sandbox.confined) await restoreSessionFiles(turn);
    const outcome = await runAgent(launch, turn, dialect, queue);
    // If saving fails, the next run gets a hand-off. This run has not failed.
    if (outcome.conversation && turn.sandbox.confined) {
      await saveSessionFiles(turn, outcome.conversation.id, startedAt).catch(() => false);
    }
    return outcome;
  });
}
