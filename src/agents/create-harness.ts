import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import type { HarnessConfig } from "../config/schema/harnesses.ts";
import { credentialsOf } from "./accounts.ts";
import { asking } from "./permissions.ts";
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
import { couldNotRun, unchanged } from "./drivers/outcomes.ts";
import { type ProxySettings, startModelProxy } from "./model-proxy/proxy.ts";
import { unmetered, type Verdict } from "./model-proxy/failures.ts";
import { Secrets } from "./redactor.ts";

/** What is the same for all runs of a worker. */
export type Metering = Pick<ProxySettings, "env" | "prices" | "requests" | "delays">;

interface Setup extends Metering {
  driver: Driver;
  config: HarnessConfig;
}

/** Makes a harness of a driver: signs it in, holds it to its meter, conceals its secrets, and says why it ended. */
export function metered(driver: Driver, config: HarnessConfig, metering: Metering): Harness {
  return {
    driver,
    config,
    signIn(model = config.model) {
      const credentials = credentialsOf(driver, config, model, metering.env);
      return "problem" in credentials ? credentials : credentials.signIn;
    },
    start: (turn) => start({ ...metering, driver, config }, { ...turn, model: turn.model ?? config.model }),
  };
}

function start(setup: Setup, turn: Turn): AgentRun {
  const credentials = credentialsOf(setup.driver, setup.config, turn.model, setup.env);
  const secrets = new Secrets("problem" in credentials ? {} : credentials.secrets, turn.mcp, turn.toConceal);
  const conceal = (text: string) => secrets.conceal(text);
  const onEvent: Turn["onEvent"] = (event) => turn.onEvent(secrets.concealEvent(event));
  const concealed = (charge: Charge) => ({ ...charge, model: conceal(charge.model) });
  const meter: Meter = {
    admit: (priced) => turn.meter.admit(priced),
    foresee: (request, charge) => turn.meter.foresee(request, charge && concealed(charge)),
    record: (charge, request) => turn.meter.record(concealed(charge), request),
  };
  // What is said before the driver starts becomes part of its message.
  const said = [turn.message];
  let steer: AgentRun["steer"] = (text) => said.push(text) > 0;

  function drive(given: DriverTurn): Promise<Outcome> {
    const over = new AbortController();
    const end = () => over.abort();
    const permit = given.permit && asking(given.permit, secrets, over.signal);
    const running = setup.driver.start(setup.config, { ...given, permit, message: said.join("\n\n") });
    steer = running.steer;
    if (given.signal.aborted) end();
    given.signal.addEventListener("abort", end);
    return running.outcome.finally(() => {
      given.signal.removeEventListener("abort", end);
      end();
    });
  }
  const outcome = run(setup, credentials, { ...turn, onEvent, meter }, drive)
    .catch((error: unknown) => ({ ...couldNotRun(error), conversation: unchanged(turn) }))
    .finally(() => (steer = undefined))
    .then((ended) => secrets.concealOutcome(ended));
  if (setup.driver.abilities.steer === "interrupt") return { outcome, conceal };
  return { outcome, conceal, steer: (text) => steer?.(text) ?? false };
}

async function run(
  { driver, config, ...metering }: Setup,
  credentials: ReturnType<typeof credentialsOf>,
  { meter, ...turn }: Turn,
  drive: (turn: DriverTurn) => Promise<Outcome>,
): Promise<Outcome> {
  const unstarted = (result: Result) => ({ result, conversation: unchanged(turn), refusedHosts: [] });
  const failed = (reason: string) => unstarted({ kind: "failed", reason, log: "" });
  if (turn.signal.aborted) return unstarted({ kind: "stopped" });
  if (turn.permit && !driver.abilities.permissions) {
    return failed(
      `${driver.title} cannot ask for permission, so it was not started. Set \`permissions: allow\`, or pick another harness.`,
    );
  }
  if ("problem" in credentials) return failed(credentials.problem);
  await mkdir(turn.conversationFolder, { recursive: true });

  const halt = new AbortController();
  const signal = AbortSignal.any([turn.signal, halt.signal]);
  let verdict: Verdict | undefined;
  function onVerdict(reached: Verdict): void {
    if (!signal.aborted) verdict = reached;
    halt.abort();
  }
  const { account, secrets } = credentials;

  if (!account) {
    let reported = Promise.resolve();
    const onCost = (dollars: number) => {
      reported = reported.then(() => report(dollars, turn.model ?? config.type, meter, onVerdict));
    };
    const outcome = await drive({ ...turn, signal, secrets, onCost }).finally(() => reported);
    // Nothing was refused to it, so work that it has finished stands.
    return verdict && outcome.result.kind !== "done" ? { ...outcome, result: verdict } : outcome;
  }

  const onNotice = (text: string) => turn.onEvent({ type: "notice", text });
  const { confined } = turn.sandbox;
  const proxy = await startModelProxy({ ...metering, account, meter, confined, onVerdict, onNotice });
  try {
    const outcome = await drive({ ...turn, signal, secrets, access: proxy.access, onCost() {} });
    // Each verdict so far came with a refused request, of which a harness may have made a success.
    return { ...outcome, result: verdict ?? explained(outcome.result, proxy.setback()) };
  } finally {
    await proxy.close();
  }
}

async function report(
  dollars: number,
  model: string,
  meter: Meter,
  onVerdict: (verdict: Verdict) => void,
): Promise<void> {
  if (!Number.isFinite(dollars) || dollars <= 0) return;
  const charge = { model, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, price: { reported: dollars } };
  // Only what was foreseen is charged once when a lost connection makes Redis hear it twice.
  const id = randomUUID();
  try {
    await meter.foresee(id, charge);
    await meter.record(charge, id);
    if (!(await meter.admit(true))) onVerdict({ kind: "over-budget" });
  } catch (error) {
    onVerdict(unmetered(error));
  }
}

function explained(result: Result, setback: Verdict | undefined): Result {
  if (result.kind !== "failed" || !setback) return result;
  if (setback.kind !== "failed") return setback;
  const log = result.log.includes(setback.log) ? [result.log] : [result.log.trim(), setback.log];
  const own = result.reason === setback.reason ? [] : [result.reason];
  return { ...setback, log: [...own, ...log].join("\n").trim() };
}
