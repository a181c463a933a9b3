import { join } from "node:path";
import { z } from "zod";
import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import type { Driver, DriverTurn, ModelAccess } from "../../contract.ts";
import {
  buildLaunch,
  formatBrief,
  getConversationMount,
  getWorktreePath,
  mapMcpServers,
  withSettingsFolder,
} from "../launch.ts";
import { getModelApi, getProvider, getQualifiedModel, getMaxReplyTokens } from "../providers.ts";
import { startSteerableRun } from "../steering.ts";
import { acp } from "./acp.ts";
import type { Dialect } from "./dialect.ts";
import { runAgent } from "./run.ts";
import { updateSchema } from "./updates.ts";

const INSTALL = "npm install -g --allow-scripts=@opencode/cli @opencode/cli";
const TOO_OLD = `Coppice needs OpenCode 2, because OpenCode 1 runs a repository's plugins even with \`--pure\`. Install it with \`${INSTALL}\`.`;
const SKILLS = [".opencode/skill", ".opencode/skills", ".claude/skills", ".agents/skills"];
/**
 * OpenCode's `external_directory` check misses symlinks and `.git`. So its file tools always ask, and Coppice allows
 * what stays in the worktree.
 */
const ALLOWED_ACTIONS = ["external_directory", "skill", "subagent"];

export const opencode: Driver = {
  title: "OpenCode",
  command: ["opencode", "acp"],
  install: INSTALL,
  tested: ["2.2.5"],
  apis: ["anthropic", "openai", "gemini"],
  getModelApi,
  chatCompletions: true,
  abilities: acp.abilities,
  keepsBrief: true,
  start: (config, turn) =>
    startSteerableRun(turn, (queue) =>
      withSettingsFolder({ "AGENTS.md": formatBrief(turn) }, (folder) =>
        runAgent(buildOpenCodeLaunch(config, turn, folder), turn, buildDialect(turn), queue),
      ),
    ),
};

function buildOpenCodeLaunch(config: HarnessConfig, turn: DriverTurn, settings: Mount): Launch {
  return buildLaunch(config, turn, {
    settings,
    defaults: {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_FILEWATCHER: "1",
    },
    env: {
      // A repository's config could start plugins and MCP servers, and send the requests elsewhere.
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
      OPENCODE_CONFIG_DIR: turn.sandbox.pathInside(settings),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(buildSettings(config, turn)),
      OPENCODE_DB: join(turn.sandbox.pathInside(getConversationMount(turn)), "opencode.db"),
    },
  });
}

function buildSettings({ context }: HarnessConfig, turn: DriverTurn) {
  const rule = (effect: string) => (action: string) => ({ action, resource: "*", effect });
  return {
    model: getQualifiedModel(turn),
    update: "disable",
    share: "disabled",
    snapshots: false,
    agents: { title: { disabled: true } },
    skills: SKILLS.map((path) => join(getWorktreePath(turn), path)),
    // The last rule that matches decides. `execute` runs scripts, and would not ask first.
    permissions: [
      ...(turn.askPermission
        ? [rule("ask")("*"), ...ALLOWED_ACTIONS.map(rule("allow")), rule("deny")("execute")]
        : []),
      rule("deny")("question"),
    ],
    mcp: { timeout: { execution: turn.limits.tool }, servers: mapMcpServers(turn, buildMcpServer) },
    ...(turn.access && buildProvider(turn.access, turn, context)),
  };
}

/** The model is listed, so that one which is newer than OpenCode's catalogue can be used. */
function buildProvider(access: ModelAccess, { model, limits }: DriverTurn, context?: number) {
  const { name, path, id } = getProvider(access, model);
  const provider = {
    package: access.chatCompletions ? "@opencode/ai/providers/openai-compatible" : undefined,
    settings: {
      baseURL: access.url + path,
      apiKey: access.token,
      headerTimeout: limits.reply,
      chunkTimeout: limits.reply,
    },
    models: { [id]: { limit: context && { context, output: getMaxReplyTokens(context) } } },
  };
  return {
    providers: { [name]: provider },
    policies: [
      { action: "provider.use", resource: "*", effect: "deny" },
      { action: "provider.use", resource: name, effect: "allow" },
    ],
  };
}

/** In code mode, a person would be asked to approve a script instead of a call. ACP cannot turn that mode off. */
function buildMcpServer(server: McpServer) {
  return "url" in server
    ? { type: "remote", url: server.url, headers: server.headers, oauth: false, codemode: false }
    : { type: "local", command: server.command, environment: server.env, codemode: false };
}

const subAgentUpdateSchema = z.object({
  childSessionId: z.string(),
  title: z.string().optional(),
  status: z.string().optional(),
  update: updateSchema.optional().catch(undefined),
});

/** The input of the tool that starts a sub-agent. `model` defaults to the parent's. */
const subAgentInputSchema = z.object({ description: z.string(), model: z.string().optional() });

function buildDialect(turn: DriverTurn): Dialect {
  const model = getQualifiedModel(turn);
  return {
    title: "OpenCode",
    signInAdvice: "Check the key of its model's provider in the worker's environment.",
    resumesInGivenCwd: true,
    hasMcpInSettings: true,
    searchTools: ["glob", "grep"],
    model,
    capabilities: { "opencode/child-session-updates": true },
    extend(client, mapper) {
      client.onNotification("opencode/session/child_update", subAgentUpdateSchema, ({ params }) => {
        const { childSessionId: id, title: name, status, update } = params;
        if (update) mapper.onUpdate(update, id);
        if (status === "created" || status === "running") {
          const subAgent = mapper.openCalls
            .map(({ rawInput }) => subAgentInputSchema.safeParse(rawInput).data)
            .find((input) => input?.description === name);
          mapper.updateSubAgent({ id, status: "running", name, model: subAgent?.model ?? model });
        } else if (status) mapper.updateSubAgent({ id, status: status === "completed" ? "done" : "failed" });
      });
    },
    getRefusal: ({ agentInfo }) => (/^[01]\./.test(agentInfo?.version ?? "") ? TOO_OLD : undefined),
    diagnose: (log) => (log.includes("not supported by OpenCode V1") ? TOO_OLD : undefined),
  };
}
