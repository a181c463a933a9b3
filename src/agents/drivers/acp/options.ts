import type {
  ClientContext,
  NewSessionResponse,
  SessionConfigOption,
} from "@agentclientprotocol/sdk/unstable";
import type { DriverTurn, Result } from "../../contract.ts";
import { refuseEffort } from "../effort.ts";
import { failed } from "../outcomes.ts";
import type { Dialect } from "./dialect.ts";
import { isRefusal } from "./errors.ts";

/** Selects the session's model and effort. Returns the run's result if the agent lacks one of them. */
export async function selectOptions(
  agent: ClientContext,
  { sessionId, configOptions }: NewSessionResponse,
  turn: DriverTurn,
  dialect: Dialect,
): Promise<Result | undefined> {
  let options = configOptions ?? [];
  const find = (name: string) => options.find(({ category, id }) => (category ?? id) === name);
  async function select({ id, currentValue }: SessionConfigOption, value: string): Promise<void> {
    if (currentValue === value) return;
    const answer = await agent.request("session/set_config_option", { sessionId, configId: id, value });
    // The efforts on offer depend on the model.
    options = answer.configOptions ?? options;
  }

  const model = dialect.model ?? turn.model;
  if (model) {
    const option = find("model");
    // Older agents have no config options, and use `session/set_model`, which the protocol has since dropped.
    const selecting = option
      ? select(option, model)
      : agent.request("session/set_model", { sessionId, modelId: model });
    if (await isRefused(selecting)) {
      return failed(
        `${dialect.title} does not offer the model \`${model}\`. Name one of its models, or none to use its default.`,
      );
    }
  }

  const { effort } = turn;
  if (!effort || dialect.hasEffortInSettings) return undefined;
  const option = find("thought_level");
  const offered = listValues(option);
  const value = offered.find((one) => one.toLowerCase() === effort);
  if (option && value && !(await isRefused(select(option, value)))) return undefined;
  const others = offered.filter((one) => one !== value);
  return refuseEffort(dialect.title, effort, model || undefined, others);
}

function listValues(option: SessionConfigOption | undefined): string[] {
  if (option?.type !== "select") return [];
  return option.options.flatMap((one) => ("value" in one ? [one] : one.options)).map(({ value }) => value);
}

async function isRefused(request: Promise<unknown>): Promise<boolean> {
  try {
    await request;
    return false;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return true;
  }
}
