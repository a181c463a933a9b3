import { createHash, randomUUID } from "node:crypto";
import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import { WORD_JOINER } from "../../../text/triggers.ts";
import { type Driver, type DriverTurn, FULL_ABILITIES, type Outcome } from "../../contract.ts";
import { refuseEffort } from "../effort.ts";
import {
  buildLaunch,
  formatBrief,
  getWorktreePath,
  linkConversation,
  mapMcpServers,
  runScript,
  withSettingsFolder,
} from "../launch.ts";
import { buildOutcome } from "../outcomes.ts";
import { MessageQueue } from "../steering.ts";
import type { Dialect } from "./dialect.ts";
import { runAgent } from "./run.ts";

const PROJECT = ".gemini/tmp/worktree";

const CREATE_SESSION = `printf '%s\\n' "$HEADER" >"$FOLDER/$FILE"`;
/** Gemini CLI cannot fork, but a session is one file that can be copied. */
const COPY_SESSION = `sed "s/$SOURCE/$SESSION/g" "$FOLDER/$SOURCE_FILE" >"$FOLDER/$FILE"`;

const DIALECT: Dialect = {
  title: "Gemini CLI",
  signInAdvice: "Set `GEMINI_API_KEY` in the worker's environment, and restart it.",
  resumesInGivenCwd: true,
  forgetsWhenCancelled: true,
  model: false,
  hasMcpInSettings: true,
  hasEffortInSettings: true,
};

export const gemini: Driver = {
  title: "Gemini CLI",
  command: ["gemini", "--acp"],
  install: "npm install -g @google/gemini-cli",
  tested: ["0.72.0"],
  apis: ["gemini"],
  abilities: { ...FULL_ABILITIES, steer: "interrupt", children: false },
  keepsBrief: true,
  // No `steer`: it would cancel the prompt, and Gemini CLI would forget this run.
  start: (config, turn) => ({ outcome: run(config, turn) }),
};

/**
 * Gemini CLI offers MCP servers and skills only in a trusted folder, where it also runs the repository's hooks.
 * `--skip-trust` applies just after the settings are read, so it enables servers and skills but not hooks.
 * `session/new` may read the settings again, so even a new session is first written to a file and then loaded.
 */
async function run(config: HarnessConfig, turn: DriverTurn): Promise<Outcome> {
  // Before version 3, a model thinks by a number of tokens, and the API refuses a level.
  if (turn.effort && /^gemini-[12]\./.test(turn.model ?? ""))
    return buildOutcome(turn, refuseEffort(DIALECT.title, turn.effort, turn.model, []));
  const sessionId = await prepareSession(turn);
  if (sessionId === undefined) return buildOutcome(turn, { kind: "conversation-lost" });
  const cwd = getWorktreePath(turn);
  const files = {
    ".gemini/settings.json": escapeVariables(JSON.stringify(buildSettings(turn))),
    // Gemini CLI would take a word such as `@name` for a file to import.
    ".gemini/GEMINI.md": formatBrief(turn).replaceAll(/(?<!\S)@/g, `${WORD_JOINER}@`),
    ".gemini/policies/coppice.toml": buildPolicy(turn),
    ".gemini/projects.json": JSON.stringify({ projects: { [cwd]: "worktree" } }),
    [`${PROJECT}/.project_root`]: cwd,
  };
  return withSettingsFolder(files, async (home) => {
    await linkConversation(turn, home, `${PROJECT}/chats`);
    const env = {
      ...turn.access?.env,
      GEMINI_CLI_HOME: turn.sandbox.pathInside(home),
      // Otherwise it restarts itself, and the second process trusts the repository's settings from the start.
      GEMINI_CLI_NO_RELAUNCH: "true",
    };
    const args = ["--skip-trust", ...(turn.model ? [`--model=${turn.model}`] : [])];
    const launch = buildLaunch(config, turn, { args, settings: home, env });
    return runAgent(launch, turn, { ...DIALECT, sessionId }, new MessageQueue(turn));
  });
}

const getSessionFile = (sessionId: string) => `session-coppice-${sessionId.slice(0, 8)}.jsonl`;

async function prepareSession(turn: DriverTurn): Promise<string | undefined> {
  const source = turn.conversation?.id;
  if (source !== undefined && !/^[\da-f-]{36}$/.test(source)) return undefined;
  if (source !== undefined && !turn.fork) return source;
  const sessionId = randomUUID();
  const names = { SESSION: sessionId, FILE: getSessionFile(sessionId) };
  if (source !== undefined) {
    const env = { ...names, SOURCE: source, SOURCE_FILE: getSessionFile(source) };
    return (await runScript(turn, COPY_SESSION, env)) ? sessionId : undefined;
  }
  const projectHash = createHash("sha256").update(getWorktreePath(turn)).digest("hex");
  const now = new Date().toISOString();
  const header = { sessionId, projectHash, startTime: now, lastUpdated: now, kind: "main" };
  if (await runScript(turn, CREATE_SESSION, { ...names, HEADER: JSON.stringify(header) })) return sessionId;
  throw new Error("The conversation's folder could not be written.");
}

function buildSettings(turn: DriverTurn) {
  const { access, limits, effort } = turn;
  return {
    general: { enableAutoUpdate: false, sessionRetention: { enabled: false }, plan: { enabled: false } },
    privacy: { usageStatisticsEnabled: false },
    security: { folderTrust: { enabled: true }, ...(access && { auth: { selectedType: "gemini-api-key" } }) },
    advanced: { ignoreLocalEnv: true },
    hooksConfig: { enabled: false },
    // A terminal would wrap the output at 80 columns.
    tools: { shell: { enableInteractiveShell: false, inactivityTimeout: Math.ceil(limits.tool / 1000) } },
    model: { requestTimeoutMs: limits.reply },
    mcpServers: mapMcpServers(turn, (server) => ({ ...buildMcpServer(server), timeout: limits.tool })),
    modelConfigs: effort && { customOverrides: buildEffortOverrides(effort, turn.model) },
  };
}

/** Gemini CLI replaces `$NAME` in its settings. It reads this as a default value, and leaves just the dollar sign. */
const escapeVariables = (json: string) => json.replaceAll("$", () => "${COPPICE_UNSET:-$}");

/** ACP cannot give a server a timeout. */
function buildMcpServer(server: McpServer) {
  if ("url" in server) return { httpUrl: server.url, headers: server.headers };
  const [command, ...args] = server.command;
  return { command, args, env: server.env };
}

/** The models that it knows from version 3 on share the settings `chat-base-3`. A newer one must be named. */
function buildEffortOverrides(effort: string, named?: string) {
  const thinkingConfig = { thinkingLevel: effort.toUpperCase() };
  const modelConfig = { generateContentConfig: { thinkingConfig } };
  return ["chat-base-3", ...(named ? [named] : [])].map((model) => ({ match: { model }, modelConfig }));
}

/** Its file tools refuse paths outside the worktree. */
function buildPolicy({ askPermission }: DriverTurn): string {
  const rule = (decision: string, priority: number, ...match: string[]) =>
    ["[[rule]]", ...match, `decision = "${decision}"`, `priority = ${priority}`, ""].join("\n");
  const rules = askPermission
    ? [
        rule("allow", 100, 'toolName = "activate_skill"'),
        rule("allow", 100, 'toolName = "*"', 'mcpName = "coppice"'),
        rule("ask_user", 100, 'toolName = ["run_shell_command", "web_fetch", "google_web_search"]'),
      ]
    : [rule("allow", 100, 'toolName = "*"', "allowRedirection = true")];
  return [...rules, rule("deny", 900, 'toolName = "ask_user"')].join("\n");
}
