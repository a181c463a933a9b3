// The stand-in for a coding agent: a `command` harness that plays a script. It is copied next to its scripts and
// runs there, inside the sandbox, so it imports nothing but Node's own modules.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface Script {
  /** The words of a prompt that call for this script. */
  cue: string;
  tests: Record<string, string>;
  change: Record<string, string>;
  summary: string;
}

/** Slow enough for a person to follow. */
const PAUSE = 1000;
const LONGEST_WAIT = 60_000;

async function report(step: string): Promise<void> {
  console.log(`- ${step}`);
  await sleep(PAUSE);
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

/** Holds on until the demo has seen all agents at work, so that a slow machine shows the same as a fast one. */
async function waitForOthers(): Promise<void> {
  const end = Date.now() + LONGEST_WAIT;
  while (!existsSync(new URL("go", import.meta.url)) && Date.now() < end) await sleep(50);
}

const prompt = await text(process.stdin);
const scripts: Script[] = JSON.parse(readFileSync(new URL("scripts.json", import.meta.url), "utf8"));
const script = scripts.find(({ cue }) => prompt.includes(cue));
if (!script) throw new Error("The scripted agent has no script for this prompt.");

await report(`Added ${write(script.tests)}`);
await waitForOthers();
await report(runTests());
await report(`Changed ${write(script.change)}`);
await report(runTests());
console.log(`\n${script.summary}`);
