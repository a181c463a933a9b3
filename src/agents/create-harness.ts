import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import type { HarnessConfig } from "../config/schema/harnesses.ts";
import { resolveCredentials } from "./accounts.ts";
import { guardPermissions } from "./permissions.ts";
import type {
  AgentRun,
  Driver,
  DriverTurn,
  Harness,
  Meter,
  Outcome,
  Result,
  Turn,
  Charge,
} from "./contract.ts";
import { buildErrorOutcome, getUnchangedConversation } from "./drivers/outcomes.ts";
import { type ProxySettings, startModelProxy } from "./model-proxy/proxy.ts";
import { meterFailure, type RunFailure } from "./model-proxy/failures.ts";
import { RunRedactor } from "./redactor.ts";

/** What is the same for all runs of a worker. */
export type MeteringSettings = Pick<ProxySettings, "env" | "prices" | "requests" | "delays">;

interface HarnessSetup extends MeteringSettings {
  driver: Driver;
  config: HarnessConfig;
}

/** Makes a harness of a driver: signs it in, holds it to its meter, conceals its secrets, and says why it ended. */
export function createHarness(driver: Driver, config: HarnessConfig, metering: MeteringSettings): Harness {
  return {
    driver,
    config,
    signIn(model = config.model) {
      const credentials = resolveCredentials(driver, config, model, metering.env);
      return "problem" in credentials ? credentials : credentials.signIn;
    },
    start: (turn) => start({ ...metering, driver, config }, { ...turn, model: turn.model ?? config.model }),
  };
}

function start(setup: HarnessSetup, turn: Turn): AgentRun {
  const credentials = resolveCredentials(setup.driver, setup.config, turn.model, setup.env);
  const secrets = new RunRedactor(
    "problem" in credentials ? {} : credentials.secrets,
    turn.mcp,
    turn.toRedact,
  );
  const redact = (text: string) => secrets.redact(text);
  const onEvent: Turn["onEvent"] = (event) => turn.onEvent(secrets.redactEvent(event));
  const concealed = (charge: Charge) => ({ ...charge, model: redact(charge.model) });
  const meter: Meter = {
    canSpend: (priced) => turn.meter.canSpend(priced),
    reserve: (request, charge) => turn.meter.reserve(request, charge && concealed(charge)),
    record: (charge, request) => turn.meter.record(concealed(charge), request),
  };
  // What is said before the driver starts becomes part of its message.
  const said = [turn.message];
  let steer: AgentRun["steer"] = (text) => said.push(text) > 0;

  function drive(given: DriverTurn): Promise<Outcome> {
    const over = new AbortController();
    const end = () => over.abort();
    const askPermission = given.askPermission && guardPermissions(given.askPermission, secrets, over.signal);
    const running = setup.driver.start(setup.config, {
      ...given,
      askPermission,
      message: said.join("\n\n"),
    });
    steer = running.steer;
    if (given.signal.aborted) end();
    given.signal.addEventListener("abort", end);
    return running.outcome.finally(() => {
      given.signal.removeEventListener("abort", end);
      end();
    });
  }
  const outcome = run(setup, credentials, { ...turn, onEvent, meter }, drive)
    .catch((error: unknown) => ({
      ...buildErrorOutcome(error),
      conversation: getUnchangedConversation(turn),
    }))
    .finally(() => (steer = undefined))
    .then((ended) => secrets.redactOutcome(ended));
  if (setup.driver.abilities.steer === "interrupt") return { outcome, redact };
  return { outcome, redact, steer: (text) => steer?.(text) ?? false };
}

async function run(
  { driver, config, ...metering }: HarnessSetup,
  credentials: ReturnType<typeof resolveCredentials>,
  { meter, ...turn }: Turn,
  drive: (turn: DriverTurn) => Promise<Outcome>,
): Promise<Outcome> {
  const unstarted = (result: Result) => ({
    result,
    conversation: getUnchangedConversation(turn),
    refusedHosts: [],
  });
  const failed = (reason: string) => unstarted({ kind: "failed", reason, log: "" });
  if (turn.signal.aborted) return unstarted({ kind: "stopped" });
  if (turn.askPermission && !driver.abilities.permissions) {
    return failed(
      `${driver.title} cannot ask for permission, so it was not started. Set \`permissions: allow\`, or pick another harness.`,
    );
  }
  if ("problem" in credentials) return failed(credentials.problem);
  await mkdir(turn.conversationFolder, { recursive: true });

  const halt = new AbortController();
  const signal = AbortSignal.any([turn.signal, halt.signal]);
  let verdict: RunFailure | undefined;
  function onFailure(reached: RunFailure): void {
    if (!signal.aborted) verdict = reached;
    halt.abort();
  }
  const { account, secrets } = credentials;

  if (!account) {
    let reported = Promise.resolve();
    const onCost = (dollars: number) => {
      reported = reported.then(() =>
        chargeReportedCost(dollars, turn.model ?? config.type, meter, onFailure),
      );
    };
    const outcome = await drive({ ...turn, signal, secrets, onCost }).finally(() => reported);
    // Nothing was refused to it, so work that it has finished stands.
    return verdict && outcome.result.kind !== "done" ? { ...outcome, result: verdict } : outcome;
  }

  const onNotice = (text: string) => turn.onEvent({ type: "notice", text });
  const { confined } = turn.sandbox;
  const proxy = await startModelProxy({
    ...metering,
    account,
    meter,
    confined,
    onFailure,
    onNotice,
  });
  try {
    const outcome = await drive({ ...turn, signal, secrets, access: proxy.access, onCost() {} });
    // Each verdict so far came with a refused request, of which a harness may have made a success.
    return { ...outcome, result: verdict ?? addApiError(outcome.result, proxy.getLastError()) };
  } finally {
    await proxy.close();
  }
}

async function chargeReportedCost(
  dollars: number,
  model: string,
  meter: Meter,
  onFailure: (verdict: RunFailure) => void,
): Promise<void> {
  if (!Number.isFinite(dollars) || dollars <= 0) return;
  const charge = { model, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, price: { reported: dollars } };
  // Only what was foreseen is charged once when a lost connection makes Redis hear it twice.
  const id = randomUUID();
  try {
    await meter.reserve(id, charge);
    await meter.record(charge, id);
    if (!(await meter.canSpend(true))) onFailure({ kind: "over-budget" });
  } catch (error) {
    onFailure(meterFailure(error));
  }
}

function addApiError(result: Result, setback: RunFailure | undefined): Result {
  if (result.kind !== "failed" || !setback) return result;
  if (setback.kind !== "failed") return setback;
  const log = result.log.includes(setback.log) ? [result.log] : [result.log.trim(), setback.log];
  const own = result.reason === setback.reason ? [] : [result.reason];
  return { ...setback, log: [...own, ...log].join("\n").trim() };
}
