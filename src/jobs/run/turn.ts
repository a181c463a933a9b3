import { appendFileSync, writeFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { AgentEvent, AgentRun, Harness, Meter, Outcome, Turn } from "../../agents/contract.ts";
import { listOwnHosts } from "../../agents/drivers/launch.ts";
import { getAgentLimits } from "../../agents/limits.ts";
import { serveTools, type Tool, TOOLS_COMMAND } from "../../agents/tools/server.ts";
import { withoutAccount } from "../../config/schema/harnesses.ts";
import type { ProvidedEnvironment } from "../../environment/provide.ts";
import { Activity } from "../../sandbox/activity.ts";
import type { Mount } from "../../sandbox/contract.ts";
import { makeTempFolder } from "../../sandbox/temporary.ts";
import type { Agent, Conversation, Thread } from "../../threads/model/documents.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import type { Worktree } from "../../worktrees/contract.ts";
import type { IssueJob, WorkerContext } from "../job.ts";
import { deliver, NOTES_FILE, type Prompt, PROMPT_FILE } from "../prompt/delivery.ts";
import { describeMachine } from "../prompt/machine.ts";
import type { RepoSettings } from "../repo/repo-mirror.ts";
import type { RolePermissions } from "./roles.ts";

export interface TurnRequest {
  harness: Harness;
  agent: Agent;
  settings: RepoSettings;
  environment?: ProvidedEnvironment;
  permissions: RolePermissions;
  worktree: Worktree;
  /** Whether the setup command has succeeded in the worktree. */
  isSetUp: boolean;
  prompt: Prompt;
  /** Added after the prompt. */
  note?: string;
  conversation?: Conversation;
  fork: boolean;
  meter: Meter;
  tools?: Tool[];
  /** Used only if the config says to ask for permissions. */
  askPermission: NonNullable<Turn["askPermission"]>;
  signal: AbortSignal;
  /** `note` tells the agent something without interrupting it. */
  onStart?(run: AgentRun, told: string, note: (text: string) => void): void;
  onEvent?(this: void, event: AgentEvent): void;
}

const ALREADY_BEGUN =
  "You had already begun on this request when your conversation was lost. `git status` and `git log` show what you did.";

export const mustAsk = (
  thread: Thread | undefined,
  { settings, harness }: Pick<TurnRequest, "settings" | "harness">,
) =>
  thread?.delegation?.asksPermission === true ||
  [settings.config, harness.config].some(({ permissions }) => permissions === "ask");

/**
 * One turn of an agent. It resumes the harness's conversation if it can, and otherwise gets the full prompt with the
 * run history.
 */
export async function takeTurn(job: IssueJob, worker: WorkerContext, request: TurnRequest): Promise<Outcome> {
  const { harness, agent, worktree, prompt, conversation, tools, signal, onEvent = () => {} } = request;
  const { sandbox, limits } = worker;
  const context = { source: await makeTempFolder("context"), target: "/coppice/context" };
  const folder = sandbox.pathInside(context);
  const own = { command: [join(folder, TOOLS_COMMAND), "--mcp"], env: {}, mounts: [], hosts: [] };
  const { readOnly, model, tools: allowed } = request.permissions;
  const restrict = (mount: Mount) => (readOnly ? { ...mount, writable: false } : mount);
  const { cwd, home, extra } = worktree.mounts;
  const servers = Object.entries(worker.mcp).filter(
    ([name]) => allowed?.some((tool) => `${tool}__`.startsWith(`mcp__${name}__`)) ?? true,
  );
  const { commands } = request.settings;
  const mcp = harness.driver.abilities.mcp
    ? { ...Object.fromEntries(servers), ...(tools && { coppice: own }) }
    : {};
  const machine = describeMachine({
    confined: sandbox.confined,
    hosts: [...worker.allow, ...listOwnHosts(harness.config, mcp)],
    timeLimit: limits.run,
    harness: harness.config,
    commands,
    environment: request.environment,
    isSetUp: request.isSetUp,
  });
  // The brief is fixed for the turn, so this file is what outlasts a compaction of what is said meanwhile.
  const addNote = (text: string) => appendFileSync(join(context.source, NOTES_FILE), `${text}\n\n`);
  const askPermission: TurnRequest["askPermission"] = async (asked, withdrawn) => {
    const answer = await request.askPermission(asked, withdrawn);
    if (!answer.allowed && !withdrawn.aborted)
      addNote(`You asked to use ${asked.tool}: ${asked.detail}\n${answer.reason}`);
    return answer;
  };
  // The agent is not given these, but may find one, for example in an issue's text.
  const secrets = (await worker.secrets()).map(({ value }) => value);
  const steered: string[] = [];
  let hasUsedTools = false;
  const activity = new Activity();
  let redact = (text: string) => text;
  const start = (from?: Conversation) => {
    // Steering that was sent to a failed attempt to resume was never read, so it is repeated.
    const note = paragraphs(request.note, hasUsedTools && ALREADY_BEGUN, ...steered.splice(0));
    const { keepsBrief = false } = harness.driver;
    const { brief, message, file } = deliver(prompt, {
      folder,
      keepsBrief,
      resumes: from !== undefined,
      machine,
      note,
    });
    writeFileSync(join(context.source, PROMPT_FILE), file);
    const run = harness.start({
      sandbox,
      mounts: { cwd: restrict(cwd), home, extra: [...extra.map(restrict), context] },
      conversationFolder: worktree.conversationFolder,
      message,
      brief,
      env: commands.env,
      environment: request.environment,
      conversation: from,
      fork: from && request.fork,
      model: agent.model ?? model,
      tools: allowed,
      meter: request.meter,
      toRedact: [...worktree.secrets, ...secrets],
      mcp,
      askPermission: mustAsk(job.threadIfAny, request) ? askPermission : undefined,
      limits: getAgentLimits(limits),
      activity,
      signal,
      onEvent(event) {
        hasUsedTools ||= event.type === "tool";
        onEvent(event);
      },
    });
    redact = run.redact ?? redact;
    const steer = (text: string) => {
      if (!run.steer?.(text)) return false;
      steered.push(text);
      addNote(text);
      return true;
    };
    // A resumed conversation's transcript has the brief already.
    const told = from ? message : paragraphs(brief?.text, brief?.decisions, message);
    request.onStart?.({ ...run, steer: run.steer && steer }, told, (text) => steer(text) || addNote(text));
    return run.outcome;
  };

  let server: Awaited<ReturnType<typeof serveTools>> | undefined;
  try {
    await writeFile(join(context.source, NOTES_FILE), "");
    for (const [name, text] of prompt.files) await writeFile(join(context.source, name), text);
    server = tools && (await serveTools(context.source, tools, (text) => redact(text), activity));
    const native = harness.driver.abilities[request.fork ? "fork" : "resume"] !== "hand-off";
    if (native && conversation && withoutAccount(conversation.harness) === withoutAccount(agent.harness)) {
      const saved = await job.engine
        .archive(job.issue.key, conversation.thread)
        .conversation(conversation.run);
      if (saved) {
        await worktree.unpackConversation(saved);
        const outcome = await start(conversation);
        if (outcome.result.kind !== "conversation-lost") return outcome;
      }
    }
    return await start();
  } finally {
    await server?.close();
    await rm(context.source, { recursive: true, force: true });
  }
}
