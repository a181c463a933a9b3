import { existsSync } from "node:fs";
import { resolveCredentials } from "../../../agents/accounts.ts";
import { getModelId } from "../../../agents/drivers/providers.ts";
import type { Harness } from "../../../agents/contract.ts";
import { findRate } from "../../../agents/model-proxy/prices.ts";
import { lastLines } from "../../../agents/registry/untrusted-text.ts";
import { readVersion } from "../../../agents/version.ts";
import { formatList } from "../../../text/words.ts";
import type { Sandbox } from "../../../sandbox/contract.ts";
import { buildSearchPath } from "../../../sandbox/variables.ts";
import { formatInstallAdvice, type LocalHarness, findLocalHarnesses } from "../harness/installed.ts";
import { formatAbilities, signInToJson, formatSignIn } from "../harness/format.ts";
import type { Finding } from "./finding.ts";
import { checkRipgrep } from "./programs.ts";
import type { Settings } from "./settings.ts";

/** Without a sandbox, no harness is run. */
export async function checkHarnesses(settings: Settings, sandbox: Sandbox | undefined): Promise<Finding[]> {
  const offers = await findLocalHarnesses(settings.config, settings.environment.variables);
  const findings = await Promise.all(offers.map((offer) => checkHarness(offer, settings, sandbox)));
  const isReady = (offer: LocalHarness) =>
    offer.found !== "no" && getAccounts(offer).some(([, harness]) => !("problem" in harness.signIn()));
  if (offers.some(isReady)) return findings.flat();
  const none: Finding = {
    subject: "harnesses",
    topic: "harnesses",
    level: "problem",
    text: "No harness has both its program and a sign-in, so this worker can run no agent.",
    fix: offers.length > 0 ? "Mend one of those above." : "`coppice harness list` shows how to install one.",
  };
  return [...findings.flat(), none];
}

/** A harness that has named accounts signs in with nothing else. */
const getAccounts = ({ name, harness, accounts }: LocalHarness): [string, Harness][] =>
  accounts.length > 0 ? accounts : [[name, harness]];

async function checkHarness(
  offer: LocalHarness,
  settings: Settings,
  sandbox: Sandbox | undefined,
): Promise<Finding[]> {
  const { name: subject, harness } = offer;
  const { abilities } = harness.driver;
  const { variables } = settings.environment;
  const { mounts } = settings.config;
  const caveat = harness.config.type === "acp" ? "As far as the agent allows: " : "";
  return [
    await checkProgram(offer, settings, sandbox),
    ...(harness.config.type === "opencode" && offer.found !== "no"
      ? [await checkRipgrep(subject, buildSearchPath(variables, mounts), variables.PATH)]
      : []),
    ...getAccounts(offer).map(([choice, account]) => checkSignIn(offer, choice, account)),
    ...(await checkPrice(offer, settings)),
    {
      subject,
      topic: "abilities",
      level: "fine",
      text: caveat + formatAbilities(abilities),
      facts: abilities,
    },
  ];
}

async function checkProgram(
  offer: LocalHarness,
  { file }: Settings,
  sandbox: Sandbox | undefined,
): Promise<Finding> {
  const { name, program, found } = offer;
  const { driver, config } = offer.harness;
  const about = { subject: name, topic: "program", facts: { type: config.type, program } };
  if (found === "no") {
    return {
      ...about,
      level: "warning",
      text: `\`${program}\` was not found.`,
      fix: formatInstallAdvice(offer, file),
    };
  }
  const lost = config.mounts.find((folder) => !existsSync(folder));
  if (lost) {
    const fix = `Create it, or take it out of \`harnesses.${name}.mounts\` in ${file}.`;
    return { ...about, level: "problem", text: `Its mount ${lost} does not exist.`, fix };
  }
  // A command has no way to be asked that would not set it to work.
  if (!sandbox || found === "checkout" || config.type === "command") {
    const where = found === "checkout" ? " in each repository" : "";
    return { ...about, level: "fine", text: `Its program is ${program}${where}. It was not run.` };
  }

  const answer = await readVersion(config, sandbox);
  if (!answer.runs) {
    return {
      ...about,
      level: "problem",
      text: `${program} ${answer.reason}, when started with an empty home and no secrets.`,
      log: lastLines(answer.log, 6),
      fix: `Install it again, or add the folders that it needs to \`harnesses.${name}.mounts\` in ${file}.`,
    };
  }
  const { version } = answer;
  const isTested = version !== undefined && driver.tested.includes(version);
  const facts = { ...about.facts, version: version ?? null, tested: isTested };
  const title = config.type === "acp" ? "An ACP agent" : driver.title;
  const runs = `${title}, ${version ? `version ${version}` : "which tells no version"}, at ${program}.`;
  if (isTested) return { ...about, facts, level: "fine", text: `${runs} This version is tested.` };
  const isKnown = driver.tested.length > 0;
  return {
    ...about,
    facts,
    level: "warning",
    text: `${runs} Coppice was ${isKnown ? `tested only with ${formatList(driver.tested)}` : "not tested with it"}.`,
    fix: `Try it with \`coppice demo --repo . --task "…" --harness ${name}\`${isKnown ? ", and if that fails, install a tested version" : ""}.`,
  };
}

/** A program that only happens to be on PATH is no fault for having no key. */
function checkSignIn({ name, configured }: LocalHarness, choice: string, harness: Harness): Finding {
  const signIn = harness.signIn();
  const about = { subject: name, topic: "sign-in", facts: { name: choice, ...signInToJson(signIn) } };
  const label = choice === name ? "" : `${choice}: `;
  if (!("problem" in signIn)) return { ...about, level: "fine", text: label + formatSignIn(signIn) };
  const level = configured ? "problem" : "warning";
  return { ...about, level, text: `${label}It cannot sign in.`, fix: signIn.problem };
}

async function checkPrice(
  { name, harness }: LocalHarness,
  { config, environment, file }: Settings,
): Promise<Finding[]> {
  const { driver, config: entry } = harness;
  const { model } = entry;
  if (model === undefined) return [];
  const credentials = resolveCredentials(driver, entry, model, environment.variables);
  const account = "problem" in credentials ? undefined : credentials.account;
  // Only a key is paid for by the token.
  if (account?.kind !== "key") return [];
  const id = driver.getModelApi ? getModelId(account.api, model) : model;
  const about = { subject: name, topic: "price", facts: { model: id } };
  if (await findRate(id, account.api, config.prices)) {
    return [{ ...about, level: "fine", text: `Its model \`${id}\` has a price.` }];
  }
  const text = `Its model \`${id}\` has no price, so its runs show as unpriced and are held by tokens, not dollars.`;
  const fix = `Add \`prices: { ${JSON.stringify(id)}: { input: 3, output: 15 } }\` to ${file}, with its dollars for a million tokens.`;
  return [{ ...about, level: "warning", text, fix }];
}
