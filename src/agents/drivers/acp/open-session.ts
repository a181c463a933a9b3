import type {
  AgentCapabilities,
  ClientContext,
  McpServer,
  NewSessionResponse,
} from "@agentclientprotocol/sdk/unstable";
import type { DriverTurn, Result } from "../../contract.ts";
import { getWorktreePath } from "../launch.ts";
import { failed } from "../outcomes.ts";
import type { Dialect } from "./dialect.ts";
import { isRefusal } from "./errors.ts";
import { selectOptions } from "./options.ts";

const PROTOCOL_VERSION = 1;

/** Returns the id of a session that is ready for a prompt, or the run's result if there is none. */
export async function openSession(
  agent: ClientContext,
  turn: DriverTurn,
  dialect: Dialect,
): Promise<string | Result> {
  // No `fs` and no `terminal`: those would act on the host.
  const agentInfo = await agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: { subagents: {}, session: { notices: {} }, _meta: dialect.capabilities },
  });
  if (agentInfo.protocolVersion !== PROTOCOL_VERSION) {
    return failed(
      `${dialect.title} speaks version ${agentInfo.protocolVersion} of ACP, and Coppice speaks version ${PROTOCOL_VERSION}. Install a release of it that does too.`,
    );
  }
  const refusal = dialect.getRefusal?.(agentInfo);
  if (refusal) return failed(refusal);

  const abilities = agentInfo.agentCapabilities ?? {};
  const cwd = getWorktreePath(turn);
  const params = { cwd, mcpServers: dialect.hasMcpInSettings ? [] : buildMcpServers(turn, abilities) };
  const sessionId = dialect.sessionId ?? turn.conversation?.id;

  const create = (): Promise<NewSessionResponse> => agent.request("session/new", params);
  async function resumeOrFork(id: string): Promise<NewSessionResponse | undefined> {
    const request = { ...params, sessionId: id };
    const { fork, resume } = abilities.sessionCapabilities ?? {};
    if (turn.fork && !dialect.sessionId) return fork ? agent.request("session/fork", request) : undefined;
    if (!resume && !abilities.loadSession) return undefined;
    return { ...(await agent.request(resume ? "session/resume" : "session/load", request)), sessionId: id };
  }
  function ignoreLost(error: unknown): undefined {
    if (!turn.conversation || !isRefusal(error)) throw error;
  }

  const session = sessionId === undefined ? await create() : await resumeOrFork(sessionId).catch(ignoreLost);
  if (!session) return { kind: "conversation-lost" };
  return (await selectOptions(agent, session, turn, dialect)) ?? session.sessionId;
}

function buildMcpServers({ mcp, onEvent }: DriverTurn, { mcpCapabilities }: AgentCapabilities): McpServer[] {
  const pairs = (values: Record<string, string>) =>
    Object.entries(values).map(([name, value]) => ({ name, value }));
  return Object.entries(mcp).flatMap(([name, server]): McpServer[] => {
    if ("command" in server) {
      const [command = "", ...args] = server.command;
      return [{ name, command, args, env: pairs(server.env) }];
    }
    if (mcpCapabilities?.http)
      return [{ type: "http", name, url: server.url, headers: pairs(server.headers) }];
    onEvent({ type: "notice", text: `This agent takes no MCP server by URL, so it lacks \`${name}\`.` });
    return [];
  });
}
