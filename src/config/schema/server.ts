import { totalmem } from "node:os";
import { z } from "zod";
import { flag, optional, section } from "./builders.ts";
import { signingSchema } from "./conventions.ts";
import {
  absolutePath,
  folders,
  harnessName,
  harnessSchema,
  hosts,
  mcpServerSchema,
  priceSchema,
} from "./harnesses.ts";
import { duration, size } from "./units.ts";
import { tags } from "./tags.ts";

/** An agent with its tests takes about this much. */
const MEMORY_PER_RUN = 2 ** 30;

const count = z.int().min(1);

export const serverSchema = z.strictObject({
  concurrency: count
    .default(() => Math.max(1, Math.min(16, Math.floor(totalmem() / MEMORY_PER_RUN))))
    .meta({
      description: "Agents at once on this worker. As many checks may run beside them.",
      byDefault: "One for each GB of memory, up to 16",
    }),
  tags: tags.default([]).describe("What this worker has, for [`runs-on`](workers.md#tags)"),
  github: section("How Coppice talks to GitHub", {
    "writes-per-minute": count
      .default(80)
      .describe("Writes to GitHub in a minute, for each installation, over all processes"),
    "writes-per-hour": count
      .default(500)
      .describe(
        "The same in an hour. A fifth of each is [kept for merges and replies](limits.md#writes-to-github).",
      ),
    reconcile: duration
      .prefault("5m")
      .describe("How often to look for [missed events](recovery.md#missed-events)"),
    poll: duration
      .optional()
      .describe(
        "How often to [ask GitHub for news](polling.md), such as `20s`. With it, no webhook is needed.",
      ),
  }),
  "share-credentials": flag(
    true,
    "Whether the server gives the App's key, through Redis, to workers that have none",
  ),
  sandbox: z
    .enum(["bubblewrap", "none"])
    .default("bubblewrap")
    .describe("What confines agents and tests: `bubblewrap` or `none`"),
  network: section("The network of sandboxes", {
    allow: hosts.describe("Hosts that sandboxes may [reach](sandbox.md#the-allow-list)"),
  }),
  mounts: folders.describe(
    "Read-only folders, besides the [toolchains that are found](toolchains.md#the-operators-programs)",
  ),
  tools: section("The [tools and services](tools.md) that repositories ask for", {
    install: flag(true, "Whether Coppice installs the tools that this machine lacks"),
    folder: optional(absolutePath, "Where tools are installed", "`tools` in Coppice's home"),
  }),
  harnesses: z.record(harnessName, harnessSchema).default({}).meta({
    description: "Coding agents, [by name](harnesses.md#entries). The first is the default.",
    byDefault: "Those on `PATH`",
  }),
  mcp: z
    .record(
      z
        .string()
        .regex(/^(?!coppice$)[a-z\d][\w-]*$/i, "a name of letters, digits and dashes, other than coppice"),
      mcpServerSchema,
    )
    .default({})
    .describe("[MCP servers](harnesses.md#mcp-servers) for all agents"),
  signing: signingSchema.optional().describe("Signed commits"),
  prices: z.record(z.string().min(1), priceSchema).default({}).meta({
    description: "Dollars for a million tokens, [by model](budgets.md#cost)",
    byDefault: "List prices",
  }),
  limits: section("Times and sizes", {
    run: duration.prefault("1h").describe("The time for one run of an agent"),
    silence: duration
      .prefault("15m")
      .describe("How long an agent may show [no sign of work](harnesses.md#long-work)"),
    setup: duration.prefault("15m").describe("The time for the setup command"),
    verify: duration.prefault("30m").describe("The time for each verify command"),
    snapshot: duration
      .prefault("30s")
      .describe(
        "How often running agents' work is checked for conflicts with other agents, and saved as a [checkpoint](recovery.md#checkpoints)",
      ),
    idle: duration
      .prefault("3d")
      .describe(
        "After this an untouched thread gives up its worktree. Mirrors are [pruned](limits.md#disk) as often.",
      ),
    approval: duration
      .prefault("10m")
      .describe("How long a run waits for `/allow` before it frees its worker"),
    requests: count.default(4).describe("Requests to the model that one run has in flight"),
    output: size.prefault("100MB").describe("What one process may print"),
    drain: duration.optional().describe("How long runs may go on after SIGTERM, before they are interrupted"),
    memory: size.prefault("8GB").describe("The [memory](limits.md#sandboxes) of one sandbox"),
    processes: count.default(2048).describe("The processes and threads of one sandbox"),
    disk: size.prefault("50GB").describe("The size of one checkout"),
    "free-disk": size
      .prefault("1GB")
      .describe(
        "With less free on its disk, a worker ends the command that fills it, and [pauses](limits.md#disk)",
      ),
    work: size
      .prefault("200MB")
      .describe(
        "What Redis keeps of a thread's commits, over all its runs, and [as much again](limits.md#redis) of its conversations",
      ),
    "retention-days": count
      .default(90)
      .describe("How long a settled thread, or one of a lost repository, is [kept](limits.md#retention)"),
    cache: size.prefault("10GB").describe("The size of the setup cache"),
    tools: size.prefault("10GB").describe("The size of the [store of tools](tools.md#the-store)"),
    spares: z
      .int()
      .min(0)
      .default(3)
      .describe(
        "The repositories for which a worker keeps a [spare worktree](worktrees.md#spares) and [files for checks](worktrees.md#clean-checkouts)",
      ),
    lfs: size.prefault("2GB").describe("The [Git LFS](checkouts.md#git-lfs) files of one checkout"),
    "lfs-cache": size.prefault("10GB").describe("The Git LFS content that a worker keeps"),
  }),
  timers: section("Timers of the job queue. Tests shorten them; the defaults suit production.", {
    lease: duration
      .refine((time) => time >= 1000, "a time of at least 1s")
      .prefault("10s")
      .describe("How long a worker may be silent before its jobs go to another. Keep it equal everywhere."),
    retry: duration.prefault("500ms").describe("The base of a failed job's back-off, which doubles each try"),
  }),
});

export type ServerConfig = z.output<typeof serverSchema>;
