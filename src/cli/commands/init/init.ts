import { isDeepStrictEqual } from "node:util";
import { type Cause, findCause } from "../../../checks/local-cause.ts";
import { readLocalCommands } from "../../../checks/local-commands.ts";
import { type ChecksRequest, type LocalChecks, openLocalChecks } from "../../../checks/local-open.ts";
import { cannotRun } from "../../../checks/results.ts";
import { ANY_VERSION } from "../../../config/schema/versions.ts";
import { ConfigError } from "../../../text/errors.ts";
import { printable } from "../../../text/printable.ts";
import { formatCount, shortSha } from "../../../text/words.ts";
import { withCommandForm } from "../../../threads/wording/comments.ts";
import { formatLog } from "../../format-report.ts";
import { buildRequest, note, parseRunFlags, type RunFlags } from "../../run-flags.ts";
import { withBatch } from "../../with-batch.ts";
import { type ConfigFile, parseText, readConfigFile, writeConfigFile } from "./file.ts";
import { buildConfigText, toStableCommand, type Working } from "./text.ts";
import { countTests, shorten, type Trial, tryChecks } from "./trial.ts";

const MAX_NOTES = 20;
const NAME_TESTS = "Name the command that runs the tests, as in `coppice init --run 'npm test'`.";
const ASK_AGENT = "Or comment `/init` on an issue, and an agent works the config out.";

interface Refusal extends Cause {
  logs?: string[];
}

function refuse({ why, fix, logs = [] }: Refusal, { config }: ConfigFile): number {
  const askAgent = withCommandForm(ASK_AGENT, config["bare-commands"]);
  console.log(printable([...logs, `Nothing was written, because ${why}.\n${fix}\n${askAgent}`].join("\n\n")));
  return 1;
}

function explainTrial(trial: Exclude<Trial, { kind: "works" }>, base: string): Refusal {
  const failures =
    trial.kind === "setup-fails"
      ? [trial.step]
      : trial.tried.flatMap(({ command, run }) =>
          cannotRun(run) ? { command, ...run, ending: run.passed ? "no test passed" : run.ending } : [],
        );
  const logs = failures.map(({ command, log, ending }) =>
    formatLog(`\`${shorten(command)}\` fails`, `${log.trimEnd()}\n(${ending})`.trimStart()),
  );
  const [missing] = failures.flatMap(({ log }) => findCause(log, false) ?? []);
  if (missing) return { ...missing, logs };
  if (failures.some(({ cutShort }) => cutShort))
    return { why: "a command was cut short", fix: "If it needs more time, raise --timeout.", logs };
  if (trial.kind === "setup-fails") {
    const fix =
      "Name the command that prepares a clean checkout, as in `coppice init --setup 'npm install'`.";
    return { why: `\`setup\` failed on ${base}`, fix, logs };
  }
  if (failures.length === 0) return { why: `no command ran a test on ${base}`, fix: NAME_TESTS };
  const fix = `Fix them on ${base}, or name what they need first, as in \`coppice init --setup 'npm ci'\`.`;
  return { why: `the tests do not pass in a clean checkout of ${base}`, fix, logs };
}

function toWorking({ commands, settings }: LocalChecks, trial: Extract<Trial, { kind: "works" }>): Working {
  const { substitutes = [] } = settings;
  const isPresent = ([name]: [string, unknown]) => !substitutes.some((one) => one.name === name && !one.used);
  const notes = [
    ...trial.passed.flatMap(({ command, run }) => {
      const count = countTests(run, "failed");
      return count > 0 ? `Already failing: ${formatCount(count, "test")} of \`${shorten(command)}\`.` : [];
    }),
    ...substitutes.map(({ name, wanted, used, reason }) =>
      used === ANY_VERSION
        ? `Tried with ${name}: ${reason}.`
        : `Tried ${used ? `with ${name} ${used}, not ${wanted}` : `without ${name}`}, because ${reason}.`,
    ),
    ...trial.failed.map(({ step, reason }) => `Left out: \`${shorten(step)}\`, because ${reason}.`),
    ...commands.leftToCi.map(({ step, reason }) => `Left to CI: \`${shorten(step)}\`, because ${reason}.`),
  ];
  return {
    tools: Object.fromEntries(Object.entries(commands.tools).filter(isPresent)),
    services: Object.fromEntries(Object.entries(commands.services).filter(isPresent)),
    env: commands.env,
    setup: commands.setup && toStableCommand(commands.setup),
    verify: trial.passed.map(({ command }) => toStableCommand(command)),
    notes:
      notes.length > MAX_NOTES
        ? [...notes.slice(0, MAX_NOTES), `And ${notes.length - MAX_NOTES} more.`]
        : notes,
  };
}

/** Why Coppice, reading this text, would not run what has just passed. */
async function findDifference(request: ChecksRequest, name: string, text: string, working: Working) {
  const parsed = parseText(name, text);
  if ("problems" in parsed) return `the result would have a mistake (${parsed.problems[0]})`;
  const read = await readLocalCommands(request, { config: parsed.config });
  const isSame =
    read.setup === working.setup &&
    isDeepStrictEqual(read.verify, working.verify) &&
    isDeepStrictEqual({ ...read.env }, { ...working.env });
  return isSame ? undefined : "the result would run other commands than those that passed";
}

function requireFreeKeys({ name, config }: ConfigFile, flags: RunFlags): void {
  const taken = config.verify ? "verify" : config.setup && flags.setup !== undefined ? "setup" : undefined;
  if (!taken) return;
  throw new ConfigError(
    `${name} already sets \`${taken}\`, and \`coppice init\` replaces no key. To have it written anew, remove that key.`,
  );
}

export function run(flags: RunFlags): Promise<number> {
  const limits = parseRunFlags(flags);
  return withBatch([], flags, async (opened) => {
    const { base } = opened.batch;
    const file = await readConfigFile(opened);
    requireFreeKeys(file, flags);
    const where = flags.sandbox
      ? "in the sandbox"
      : "with your own rights and variables (the App uses --sandbox)";
    note(`Trying a clean checkout of ${base.name} at ${shortSha(base.commit)}, ${where}`);
    const request = await buildRequest(opened, limits, [base]);
    // As a key of the config, `--run` leaves the rest to be detected.
    const config = { ...file.config, verify: flags.run === undefined ? undefined : [flags.run.trim()] };
    const checks = await openLocalChecks(request, { config, setup: flags.setup });
    if (typeof checks === "string")
      return refuse({ why: `no tests were detected in ${base.name}`, fix: NAME_TESTS }, file);
    const { commands, settings } = checks;
    const trial = await tryChecks({
      settings,
      commit: base.commit,
      setup: commands.setup,
      named: config.verify?.[0],
    });
    if (trial.kind !== "works") return refuse(explainTrial(trial, base.name), file);

    const working = toWorking(checks, trial);
    const text = buildConfigText(working, file.text);
    const why =
      (await findDifference(request, file.name, text, working)) ?? (await writeConfigFile(file, text));
    const closing = why
      ? `${file.name} was not written, because ${why}. Put the keys above into it by hand.`
      : `${file.text === undefined ? "Wrote" : "Added to"} ${file.name}. It takes effect once it is committed to ${opened.defaultBranch ?? base.name}.`;
    console.log(printable(`\n${why ? buildConfigText(working) : text}\n${closing}`));
    return why ? 1 : 0;
  });
}
