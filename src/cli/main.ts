#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { z } from "zod";
import { ConfigError } from "../config/error.ts";
import { SandboxUnavailable } from "../sandbox/probe.ts";
import type { DemoFlags } from "./demo.ts";

const COULD_NOT_RUN = 2;
// This file runs from dist/src/cli.
const manifest = readFileSync(new URL("../../../package.json", import.meta.url), "utf8");
const { version, description } = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(manifest));

const program = new Command("coppice").description(description).version(version).exitOverride();

// Each command loads its own code, so that `--help` and mistakes are answered at once.
program
  .command("start")
  .description("take webhooks and run agents; without REDIS_URL, also run a private Redis")
  .option("--no-worker", "run no agents here, and leave them to `coppice worker`")
  .action(async ({ worker }: { worker: boolean }) =>
    (await import("./start.ts")).start({ server: true, worker }),
  );

program
  .command("worker")
  .description("run agents for a Coppice that is started already")
  .action(async () => (await import("./start.ts")).start({ server: false, worker: true }));

program
  .command("demo")
  .description("watch Coppice work against a local GitHub, with no account and no key")
  .option("--repo <path>", "work on a copy of this repository, in place of the sample project")
  .option(
    "--task <text>",
    "with --repo: what an agent should do; repeat it for more agents",
    (task: string, earlier?: string[]) => [...(earlier ?? []), task],
  )
  .option("--harness <name>", "with --repo: `claude`, or a harness of your server.yml")
  .option("--github-only", "serve only the local GitHub, and print its credentials as JSON")
  .option("--webhook-url <url>", "with --github-only: where it sends webhooks")
  .action(async (flags: DemoFlags) => {
    process.exitCode = await (await import("./demo.ts")).demo(flags);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
  } else {
    console.error(
      error instanceof ConfigError || error instanceof SandboxUnavailable ? error.message : error,
    );
    process.exitCode = COULD_NOT_RUN;
  }
}
