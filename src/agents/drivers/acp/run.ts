import { setImmediate } from "node:timers/promises";
import type { AnyMessage, StopReason, Stream } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { Launch, Running } from "../../../sandbox/contract.ts";
import { LogTail } from "../../../sandbox/log-tail.ts";
import type { DriverTurn, Outcome, Result } from "../../contract.ts";
import { forEachLine, toJsonLine, tryParseJson } from "../../lines.ts";
import { buildOutcome, explainEarlyExit, failed } from "../outcomes.ts";
import { interruptOn, shutDown } from "../process.ts";
import type { MessageQueue } from "../steering.ts";
import type { Dialect } from "./dialect.ts";
import { errorSchema, isAuthError } from "./errors.ts";
import { EventMapper } from "./event-mapper.ts";
import { openSession } from "./open-session.ts";
import { Session } from "./session.ts";

/** One run of an agent that speaks ACP on its standard input and output. */
export async function runAgent(
  launch: Launch,
  turn: DriverTurn,
  dialect: Dialect,
  queue: MessageQueue,
): Promise<Outcome> {
  // Many agents resume in the folder where the conversation started. Only in bubblewrap is that always the same path.
  if (turn.conversation && !turn.sandbox.confined && !dialect.resumesInGivenCwd)
    return buildOutcome(turn, { kind: "conversation-lost" });
  const { client } = await import("@agentclientprotocol/sdk/unstable");
  const mapper = new EventMapper(turn);
  const session = new Session(turn, queue, mapper, dialect);
  const app = client({ name: "coppice" })
    .onNotification("session/update", ({ params }) => session.onUpdate(params))
    .onRequest("session/request_permission", ({ params, signal }) =>
      session.onPermissionRequest(params, signal),
    );
  dialect.extend?.(app, mapper);

  const log = new LogTail();
  const running = await turn.sandbox.start(launch);
  const transport = openTransport(running, log);
  const connection = app.connect(transport);
  interruptOn(turn.signal, running, () => {
    if (dialect.forgetsWhenCancelled || !session.cancel()) running.stop();
  });

  let id: string | undefined;
  let result: Result | undefined;
  try {
    const opened = await openSession(connection.agent, turn, dialect);
    if (typeof opened === "string") {
      id = opened;
      mapper.begin(id);
      result = getResult(await session.run(connection.agent, id), mapper, dialect);
    } else result = opened;
  } catch (error) {
    result = explainError(error, dialect, log);
  }
  if (turn.signal.aborted && result?.kind !== "done") result = { kind: "stopped" };
  queue.close();

  const { ending, refusedHosts } = await shutDown(running);
  await transport.drained;
  connection.close();
  mapper.end();
  if (!result) {
    const reason = dialect.diagnose?.(log.text);
    result = reason ? failed(reason) : explainEarlyExit(ending, turn.limits, "");
  }
  if (result.kind === "failed") result = { ...result, log: log.text };
  return buildOutcome(turn, result, { id, refusedHosts, reportedCost: mapper.cost });
}

function getResult(stopReason: StopReason, { summary }: EventMapper, { title }: Dialect): Result {
  if (stopReason === "end_turn") return { kind: "done", summary };
  const reasons = {
    max_tokens: "reached the model's limit of tokens. Split the task, or tell it to go on.",
    max_turn_requests: "reached its own limit of steps. Split the task, or tell it to go on.",
    refusal: "stopped because the model refused the task. Reword it, or pick another model.",
    cancelled: "cancelled its turn without being asked to. Its log may say why.",
  };
  const reason =
    reasons[stopReason] ?? "ended its turn for a reason that ACP does not know. Its log may say more.";
  return failed(`${title} ${reason}`);
}

/** Undefined if the agent gave no answer. The way its process ended then explains the failure. */
function explainError(error: unknown, { title, signInAdvice }: Dialect, log: LogTail): Result | undefined {
  const answer = errorSchema.safeParse(error).data;
  if (!answer) return undefined;
  log.addLine(`${answer.message} ${JSON.stringify(answer.data) ?? ""}`);
  if (isAuthError(error)) return failed(`${title} is not signed in. ${signInAdvice}`);
  return failed(`${title} ended with an error. Its log says more.`);
}

const envelope = z.object({ jsonrpc: z.literal("2.0") });

/** The SDK checks the rest of a message. */
const isMessage = (value: unknown): value is AnyMessage => envelope.safeParse(value).success;

/**
 * The messages to and from an agent. Other output goes to the log, because it is often the only explanation of a
 * failure; the SDK's own stream would drop it. `drained` settles when the log is complete.
 */
function openTransport(running: Running, log: LogTail): Stream & { drained: Promise<unknown> } {
  let inbound: ReadableStreamDefaultController<AnyMessage> | undefined;
  const readable = new ReadableStream<AnyMessage>({
    start: (controller) => void (inbound = controller),
    cancel: () => void (inbound = undefined),
  });
  const writable = new WritableStream<AnyMessage>({
    write: (message) => void running.stdin.write(toJsonLine(message)),
  });

  const messages = forEachLine(running.stdout, (line) => {
    const message = tryParseJson(line);
    if (isMessage(message)) inbound?.enqueue(message);
    else log.addLine(line);
  }).finally(async () => {
    // When the stream closes, the SDK drops the messages that it has not yet handled.
    await setImmediate();
    inbound?.close();
  });
  const errors = forEachLine(running.stderr, log.addLine);
  return { readable, writable, drained: Promise.allSettled([messages, errors]) };
}
