import { execFileSync, execSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gate, Script, Step } from "./script.ts";

/** How the agent talks to Coppice. */
export interface Harness {
  type: "command" | "acp";
  model?: string;
  report(step: string): void;
  /** Returns the command's output, or nothing if it was not allowed. */
  run(command: string, execute: () => string): Promise<string | undefined>;
}

type Report = (step: string) => Promise<void>;

/** Slow enough for a person to follow the tour. */
const PAUSE_MS = 600;
/** No gate of the tour stays closed this long. */
const TIMEOUT_MS = 5 * 60_000;

const besideAgent = (name: string) => new URL(`../${name}`, import.meta.url);
const isOpen = (gate: Gate) => existsSync(besideAgent(gate));

async function waitAt(gate: Gate): Promise<void> {
  const end = Date.now() + TIMEOUT_MS;
  while (!isOpen(gate) && Date.now() < end) await sleep(50);
}

/** The reply decides nothing. The request goes through Coppice's proxy, which counts and prices it. */
async function callModel(model: string | undefined, content: string): Promise<void> {
  const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key = "" } = process.env;
  const reply = await fetch(`${url}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": key, "content-type": "application/json" },
    body: JSON.stringify({ model, messages: [{ role: "user", content }], tools: [{ name: "shell" }] }),
  });
  const body = await reply.text();
  if (!reply.ok) throw new Error(`The model's API answered ${reply.status}: ${body}`);
}

function write(files: Record<string, string>): string {
  for (const [path, content] of Object.entries(files)) writeFileSync(path, content);
  return Object.keys(files).join(", ");
}

function runTests(): string {
  const { stdout } = spawnSync(process.execPath, ["--test", "--test-reporter=tap"], { encoding: "utf8" });
  const tally = (name: string) => new RegExp(`^# ${name} (\\d+)$`, "m").exec(stdout)?.[1];
  return `Ran the tests: ${tally("pass")} passed, ${tally("fail")} failed`;
}

function isDone({ change }: Step): boolean {
  const files = Object.entries(change);
  return (
    files.length > 0 && files.every(([path, text]) => existsSync(path) && readFileSync(path, "utf8") === text)
  );
}

function ask(prompt: string, question: string): void {
  const tools = /run `(.+?) NAME --option value`/.exec(prompt)?.[1];
  if (!tools) throw new Error("The prompt does not say how to call Coppice's tools.");
  execFileSync(tools, ["ask", "--question", question]);
}

async function play(prompt: string, harness: Harness, report: Report): Promise<string> {
  const scripts: Script[] = JSON.parse(readFileSync(besideAgent("scripts.json"), "utf8"));
  const script = scripts.find(
    ({ trigger, only = harness.type }) => only === harness.type && prompt.includes(trigger),
  );
  if (!script) throw new Error("The scripted agent has no script for this prompt.");
  const steps = [script, ...(script.later ?? [])];
  const step = steps[steps.findLastIndex(isDone) + 1];
  if (!step) return "I changed nothing. I am the demo's agent, and my script for this issue has ended.";
  const { question, command, tests, change, shortcut, summary } = step;

  if (question && !prompt.includes(question)) {
    ask(prompt, question);
    return question;
  }
  if (command && (await harness.run(command, () => execSync(command).toString())) === undefined)
    return `I changed nothing, since I may not run \`${command}\`.`;
  if (Object.keys(change).length === 0) return summary;

  if (Object.keys(tests).length > 0) await report(`Wrote ${write(tests)}`);
  await waitAt(script.gate ?? "all-at-work");
  if (!isOpen("tour-ended")) await report(runTests());
  await report(`Changed ${write(change)}`);
  await report(runTests());
  if (shortcut) await report(`Skipped the failing test in ${write(shortcut)}`);
  if (script.last) await waitAt("others-in-review");
  return summary;
}

/** Follows a rename. The log tells which name is gone, and the other pull request's diff what it has become. */
async function repair(prompt: string, report: Report): Promise<string> {
  const gone = /does not provide an export named '(\w+)'/.exec(prompt)?.[1];
  if (!gone) throw new Error("The prompt has no log that names a missing export.");
  const name = new RegExp(`^-export function ${gone}\\([^]*?^\\+export function (\\w+)`, "m").exec(
    prompt,
  )?.[1];
  if (!name) throw new Error(`The prompt has no diff that renames ${gone}().`);

  await waitAt("verdict-shown");
  await report(`The log says that ${gone}() is gone, and the diff that it is now ${name}()`);
  const uses = new RegExp(`(?<=import \\{ )${gone}\\b|\\b${gone}(?=\\()`, "g");
  const callers = readdirSync("src")
    .map((file) => ({ path: `src/${file}`, source: readFileSync(`src/${file}`, "utf8") }))
    .filter(({ source }) => source.includes(`import { ${gone} }`))
    .map(({ path, source }) => [path, source.replaceAll(uses, name)]);
  await report(`Changed ${write(Object.fromEntries(callers))}`);
  await report(runTests());
  return `The pull request below this one renames ${gone}(), so this one now calls ${name}().`;
}

/** One run. Returns its summary. */
export async function work(prompt: string, harness: Harness): Promise<string> {
  let conversation = prompt;
  async function report(step: string): Promise<void> {
    harness.report(step);
    conversation += `\n${step}`;
    await Promise.all([callModel(harness.model, conversation), isOpen("tour-ended") || sleep(PAUSE_MS)]);
  }
  await callModel(harness.model, conversation);
  const isRepair = prompt.includes("The checks fail on the two together");
  return isRepair ? repair(prompt, report) : play(prompt, harness, report);
}
