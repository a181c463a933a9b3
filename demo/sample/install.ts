import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { startModel } from "../model/start.ts";
import { git } from "../runner/git.ts";
import { writeFiles } from "../runner/scratch.ts";
import type { Gate } from "./agent/script.ts";
import { SCRIPTS } from "./scripts/fixes.ts";

/** Made up, so that the pages have a cost to show. */
const PRICES = { "demo-large": { input: 5, output: 25 }, "demo-small": { input: 2, output: 10 } };
/** A real agent also sends its own instructions, and the files that it has read. */
const TOKENS_PER_CHARACTER = 8;

/** Copies the agent to `folder`, and starts its model. */
export async function installAgent(folder: string) {
  await writeFiles(folder, {
    "package.json": '{ "type": "module" }',
    "scripts.json": JSON.stringify(SCRIPTS),
  });
  for (const name of ["agent.js", "agent"])
    await cp(new URL(name, import.meta.url), join(folder, name), { recursive: true });
  const key = randomUUID();
  const model = await startModel({
    key,
    script: ({ text }) => ({ text: "Go on.", inputTokens: text.length * TOKENS_PER_CHARACTER }),
  });
  const command = [process.execPath, join(folder, "agent.js")];
  const accounts = { demo: { key: "DEMO_MODEL_KEY", url: model.url } };
  const common = { api: "anthropic", accounts, mounts: [folder] };
  return {
    /** Its part of server.yml. */
    server: {
      harnesses: {
        scripted: { ...common, type: "command", command, model: "demo-large" },
        "scripted-acp": {
          ...common,
          type: "acp",
          command: [...command, "--acp"],
          model: "demo-small",
          permissions: "ask",
        },
      },
      prices: PRICES,
    },
    env: { DEMO_MODEL_KEY: key },
    release: (gate: Gate) => writeFileSync(join(folder, gate), ""),
    close: () => model.close(),
  };
}

export async function pushProject(
  clone: string,
  remote: string,
  files: Record<string, string>,
): Promise<void> {
  await writeFiles(clone, files);
  await git(clone, ["init", "--object-format=sha1", "--initial-branch=main"]);
  await git(clone, ["add", "--all"]);
  await git(clone, ["commit", "--message", "Start the project"]);
  await git(clone, ["push", remote, "main"]);
}
