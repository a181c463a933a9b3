import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import type { HarnessConfig } from "../config/schema/harnesses.ts";
import { errorMessage } from "../text/errors.ts";
import { resolveCredentials } from "./accounts.ts";
import type {
  AgentRun,
  Charge,
  Driver,
  DriverTurn,
  Harness,
  Meter,
  Outcome,
  Result,
  Turn,
} from "./contract.ts";
import { buildOutcome, failed } from "./drivers/outcomes.ts";
import { meterFailure, type RunFailure } from "./model-proxy/failures.ts";
import { type ProxySettings, startModelProxy } from "./model-proxy/proxy.ts";
import { guardPermissions } from "./permissions.ts";
import { RunRedactor } from "./redactor.ts";

/** Settings that are the same for all runs of a worker. */
type WorkerSettings = Pick<ProxySettings, "env" | "prices" | "requests" | "delays">;

/** Wraps a driver with what all harnesses share: sign-in, metering, redaction, and the explanation of failures. */
export function createHarness(driver: Driver, config: HarnessConfig, settings: WorkerSettings): Harness {
  function start(turn: Turn): AgentRun {
    const credentials = resolveCredentials(driver, config, turn.model, settings.env);
    const redactor = new RunRedactor(
      "problem" in credentials ? {} : credentials.secrets,
      turn.mcp,
      turn.toRedact,
    );
    const { redact } = redactor;
    const { activity } = turn;
    let openTools = 0;
    const onEvent: Turn["onEvent"] = (event) => {
      if (event.type === "tool") activity.startTool(++openTools);
      else if (event.type === "tool-result" && openTools > 0) activity.endTool(openTools--);
      else activity.record();
      turn.onEvent(redactor.redactEvent(event));
    };
    const redactCharge = (charge: Charge) => ({ ...charge, model: redact(charge.model) });
    const meter: Meter = {
      canSpend: (priced) => turn.meter.canSpend(priced),
      reserve: (request, charge) => turn.meter.reserve(request, charge && redactCharge(charge)),
      record: (charge, request) => turn.meter.record(redactCharge(charge), request),
    };
    // Steering that arrives before the driver starts is appended to the first message.
    const messages = [turn.message];
    let steer: AgentRun["steer"] = (text) => messages.push(text) > 0;

    function onError(error: unknown): Outcome {
      const reason =
        "The agent could not be run. The operator can check the harness's entry in server.yml against the log.";
      return buildOutcome(turn, failed(reason, errorMessage(error)));
    }
    async function drive(given: DriverTurn): Promise<Outcome> {
      if (given.signal.aborted) return buildOutcome(turn, { kind: "stopped" });
      const ended = new AbortController();
      const ask =
        given.askPermission && guardPermissions(given.askPermission, redactor, [given.signal, ended.signal]);
      const askPermission: Turn["askPermission"] = ask && ((...request) => activity.waitFor(ask(...request)));
      const mcp = withWorkerPath(given);
      const message = messages.join("\n\n");
      const running = driver.start(config, { ...given, mcp, askPermission, message, effort: config.effort });
      steer = running.steer;
      return running.outcome.catch(onError).finally(() => ended.abort());
    }
    const outcome = run(credentials, { ...turn, onEvent, meter }, drive)
      .catch(onError)
      .finally(() => (steer = undefined))
      .then((ended) => redactor.redactOutcome(ended));
    if (driver.abilities.steer === "interrupt") return { outcome, redact };
    return { outcome, redact, steer: (text) => steer?.(text) ?? false };
  }

  async function run(
    credentials: ReturnType<typeof resolveCredentials>,
    { meter, ...turn }: Turn,
    drive: (turn: DriverTurn) => Promise<Outcome>,
  ): Promise<Outcome> {
    if (turn.signal.aborted) return buildOutcome(turn, { kind: "stopped" });
    if (turn.askPermission && !driver.abilities.permissions) {
      const reason = `${driver.title} cannot ask for permission, so it was not started. Set \`permissions: allow\`, or pick another harness.`;
      return buildOutcome(turn, failed(reason));
    }
    if ("problem" in credentials) return buildOutcome(turn, failed(credentials.problem));
    await mkdir(turn.conversationFolder, { recursive: true });

    const controller = new AbortController();
    const signal = AbortSignal.any([turn.signal, controller.signal]);
    let failure: RunFailure | undefined;
    function onFailure(cause: RunFailure): void {
      if (!signal.aborted) failure = cause;
      controller.abort();
    }
    const { account, model, secrets } = credentials;

    if (!account) {
      let charged = Promise.resolve();
      const onCost = (dollars: number) => {
        charged = charged.then(() =>
          chargeReportedCost(dollars, turn.model ?? config.type, meter, onFailure),
        );
      };
      const outcome = await drive({ ...turn, signal, secrets, onCost }).finally(() => charged);
      // None of its requests was refused, so finished work is complete.
      return failure && outcome.result.kind !== "done" ? { ...outcome, result: failure } : outcome;
    }

    const onNotice = (text: string) => turn.onEvent({ type: "notice", text });
    const { confined } = turn.sandbox;
    const proxy = await startModelProxy({
      ...settings,
      account,
      meter,
      confined,
      onFailure,
      onNotice,
      onData: turn.activity.record,
    });
    try {
      const outcome = await drive({ ...turn, model, signal, secrets, access: proxy.access, onCost() {} });
      // A failure here means that a request was refused, even if the harness then reported success.
      const result = failure ?? addApiError(outcome.result, proxy.getLastError(), proxy.wasDeclined());
      // Only the provider knows which keys share an account, so a conversation is tried before it is given up.
      if (!(turn.conversation && result.kind === "failed" && result.isUnreadable))
        return { ...outcome, result };
      onNotice(
        `With ${account.description}, the model's API cannot read this conversation. The agent goes on from a summary of its work.`,
      );
      return { result: { kind: "conversation-lost" }, refusedHosts: outcome.refusedHosts };
    } finally {
      await proxy.close();
    }
  }

  return {
    driver,
    config,
    signIn(model = config.model) {
      const credentials = resolveCredentials(driver, config, model, settings.env);
      return "problem" in credentials ? credentials : credentials.signIn;
    },
    start: (turn) => start({ ...turn, model: turn.model ?? config.model }),
  };
}

/** An MCP server is the operator's program, so it must not run on the repository's Node or Python. */
function withWorkerPath({ mcp, sandbox, environment }: DriverTurn): DriverTurn["mcp"] {
  if (!environment) return mcp;
  const PATH = sandbox.path.join(":");
  return Object.fromEntries(
    Object.entries(mcp).map(([name, server]) => [
      name,
      "url" in server ? server : { ...server, env: { PATH, UV_PYTHON: "", ...server.env } },
    ]),
  );
}

async function chargeReportedCost(
  dollars: number,
  model: string,
  meter: Meter,
  onFailure: (failure: RunFailure) => void,
): Promise<void> {
  if (!Number.isFinite(dollars) || dollars <= 0) return;
  const charge = { model, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, price: { reported: dollars } };
  // Redis may receive `record` twice after a lost connection. Only a reserved charge is then counted once.
  const id = randomUUID();
  try {
    await meter.reserve(id, charge);
    await meter.record(charge, id);
    if (!(await meter.canSpend(true))) onFailure({ kind: "over-budget" });
  } catch (error) {
    onFailure(meterFailure(error));
  }
}

/** An error of the model's API explains a failed run better than the harness does. */
function addApiError(result: Result, error: RunFailure | undefined, wasDeclined: boolean): Result {
  // Gemini CLI reports success when the model has refused, with no message or with one from before that.
  const isCutShort = result.kind === "done" && (wasDeclined || !result.summary.trim());
  if (!error || !(isCutShort || ["failed", "limited", "overloaded"].includes(result.kind))) return result;
  if (result.kind !== "failed" || error.kind !== "failed") return error;
  const log = result.log.includes(error.log) ? [result.log] : [result.log.trim(), error.log];
  const reason = result.reason === error.reason ? [] : [result.reason];
  return { ...error, log: [...reason, ...log].join("\n").trim() };
}
