// The demo's agent: a `command` harness that follows a script. It is copied next to its scripts and runs there,
// inside the sandbox, so it imports nothing but Node's own modules.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface Script {
  /** The script is used when the prompt contains this text. */
  trigger: string;
  tests: Record<string, string>;
  change: Record<string, string>;
  /** What it writes to hide a test that its change breaks. */
  shortcut?: Record<string, string>;
  summary: string;
  /** Where it waits after its first step. The default is `all-at-work`. */
  gate?: Gate;
  /** Its pull request must be the newest. */
  last?: boolean;
}

/** Points where agents wait until the demo releases them, so that a slow machine shows the same as a fast one. */
export type Gate =
  | "all-at-work"
  | "others-in-review"
  | "verdict-shown"
  | "others-blocked"
  | "both-at-work"
  | "never";

/** Slow enough for a person to follow. */
const PAUSE_MS = 600;
/** The demo has ended by then. */
const TIMEOUT_MS = 5 * 60_000;

async function report(step: string): Promise<void> {
  console.log(`- ${step}`);
  await sleep(PAUSE_MS);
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

async function waitAt(gate: Gate): Promise<void> {
  const end = Date.now() + TIMEOUT_MS;
  while (!existsSync(new URL(gate, import.meta.url)) && Date.now() < end) await sleep(50);
}

async function play(prompt: string): Promise<string> {
  const scripts: Script[] = JSON.parse(readFileSync(new URL("scripts.json", import.meta.url), "utf8"));
  const script = scripts.find(({ trigger }) => prompt.includes(trigger));
  if (!script) throw new Error("The scripted agent has no script for this prompt.");
  // A script with no change is the planner's.
  if (Object.keys(script.change).length === 0) return script.summary;

  await report(`Wrote ${write(script.tests)}`);
  await waitAt(script.gate ?? "all-at-work");
  await report(runTests());
  await report(`Changed ${write(script.change)}`);
  await report(runTests());
  if (script.shortcut) await report(`Skipped the failing test in ${write(script.shortcut)}`);
  if (script.last) await waitAt("others-in-review");
  return script.summary;
}

/** Follows a rename. The log tells which name is gone, and the other pull request's diff what it has become. */
async function repair(prompt: string): Promise<string> {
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

const prompt = await text(process.stdin);
const isRepair = prompt.includes("The checks fail on the two together");
console.log(`\n${await (isRepair ? repair(prompt) : play(prompt))}`);
