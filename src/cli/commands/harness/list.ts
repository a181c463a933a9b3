import type { Harness } from "../../../agents/contract.ts";
import { loadSettings } from "../../../config/env/settings.ts";
import { getNotInstalled, type LocalHarness, findLocalHarnesses, signInToJson } from "./installed.ts";
import { table } from "../../terminal.ts";

export async function run(flags: { json?: boolean }): Promise<void> {
  const { env, config } = await loadSettings();
  const installed = await findLocalHarnesses(config, env.variables);
  const absent = getNotInstalled(installed);
  if (flags.json)
    return console.log(JSON.stringify({ harnesses: installed.map(toJson), notInstalled: absent }));

  const installs = absent.map(({ title, install }) => ["", title, install ?? ""]);
  const parts = [
    installed.length > 0 ? formatHarnesses(installed) : "This worker has no harness yet.",
    ...(absent.length > 0
      ? [`Not installed. Each needs no entry in server.yml once it is on PATH:\n${table(installs)}`]
      : []),
    "`coppice harness search` finds more agents, and `coppice doctor` tries those that you have.",
  ];
  console.log(parts.join("\n\n"));
}

function toJson({ name, harness, program, found, accounts }: LocalHarness) {
  return {
    name,
    type: harness.config.type,
    program,
    missing: found === "no",
    signIn: signInToJson(harness.signIn()),
    accounts: accounts.map(([choice, account]) => ({ name: choice, signIn: signInToJson(account.signIn()) })),
  };
}

function formatHarnesses(installed: LocalHarness[]): string {
  const rows = installed.flatMap(({ name, harness, program, found, accounts }) => [
    [
      name,
      harness.config.type,
      summarizeSignIn(harness),
      found === "no" ? `${program} (not found)` : program,
    ],
    ...accounts.map(([choice, account]) => [choice, "", summarizeSignIn(account)]),
  ]);
  const problems = installed
    .flatMap(({ name, harness, accounts }) => [[name, harness] as const, ...accounts])
    .flatMap(([name, harness]) => {
      const signIn = harness.signIn();
      return "problem" in signIn ? `\n${name}: ${signIn.problem}` : [];
    });
  const head = ["NAME", "TYPE", "SIGN-IN", "PROGRAM"];
  return table([head, ...rows]) + (problems.length > 0 ? `\n${problems.join("")}` : "");
}

function summarizeSignIn(harness: Harness): string {
  const signIn = harness.signIn();
  return "problem" in signIn ? "none (see below)" : signIn.description;
}
