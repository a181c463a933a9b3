import type { Harness } from "../../../agents/contract.ts";
import { readEnvironment } from "../../../config/env/env-config.ts";
import { loadServerConfig } from "../../../config/read/server-file.ts";
import { notInstalled, type Offer, offersOf } from "./installed.ts";
import { signInAsData } from "./format.ts";
import { table } from "../../terminal.ts";

export async function list(flags: { json?: boolean }): Promise<void> {
  const { home, variables } = readEnvironment(process.env, process.cwd());
  const offers = await offersOf(await loadServerConfig(home), variables);
  const absent = notInstalled(offers);
  if (flags.json) return console.log(JSON.stringify({ harnesses: offers.map(asData), notInstalled: absent }));

  const installs = absent.map(({ title, install }) => ["", title, install ?? ""]);
  const parts = [
    offers.length > 0 ? inWords(offers) : "This worker has no harness yet.",
    ...(absent.length > 0
      ? [`Not installed. Each needs no entry in server.yml once it is on PATH:\n${table(installs)}`]
      : []),
    "`coppice harness search` finds more agents, and `coppice doctor` tries those that you have.",
  ];
  console.log(parts.join("\n\n"));
}

function asData({ name, harness, program, found, accounts }: Offer) {
  return {
    name,
    type: harness.config.type,
    program,
    missing: found === "no",
    signIn: signInAsData(harness.signIn()),
    accounts: accounts.map(([choice, account]) => ({ name: choice, signIn: signInAsData(account.signIn()) })),
  };
}

function inWords(offers: Offer[]): string {
  const rows = offers.flatMap(({ name, harness, program, found, accounts }) => [
    [name, harness.config.type, signInOf(harness), found === "no" ? `${program} (not found)` : program],
    ...accounts.map(([choice, account]) => [choice, "", signInOf(account)]),
  ]);
  const problems = offers
    .flatMap(({ name, harness, accounts }) => [[name, harness] as const, ...accounts])
    .flatMap(([name, harness]) => {
      const signIn = harness.signIn();
      return "problem" in signIn ? `\n${name}: ${signIn.problem}` : [];
    });
  const head = ["NAME", "TYPE", "SIGN-IN", "PROGRAM"];
  return table([head, ...rows]) + (problems.length > 0 ? `\n${problems.join("")}` : "");
}

function signInOf(harness: Harness): string {
  const signIn = harness.signIn();
  return "problem" in signIn ? "none (see below)" : signIn.description;
}
