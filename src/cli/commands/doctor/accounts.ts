import { resolveCredentials } from "../../../agents/accounts.ts";
import type { Harness } from "../../../agents/contract.ts";
import type { Account } from "../../../agents/model-proxy/account.ts";
import { findRate } from "../../../agents/model-proxy/prices.ts";
import type { Settings } from "../../../config/env/settings.ts";
import { formatSignIn, type LocalHarness, signInToJson } from "../harness/installed.ts";
import { checkAddress } from "./address.ts";
import { type Finding, reporter } from "./finding.ts";

const CLAUDE_TERMS = {
  says: "Anthropic's terms for personal plans do not let you share the account, or send other people's requests through it.",
  url: "https://code.claude.com/docs/en/legal-and-compliance",
};
const CHATGPT_TERMS = {
  says: "OpenAI's terms for personal plans do not let you share the account.",
  url: "https://openai.com/policies/row-terms-of-use/",
};

/** A harness that has named accounts signs in with nothing else. */
export const getAccounts = ({ name, harness, accounts }: LocalHarness): [string, Harness][] =>
  accounts.length > 0 ? accounts : [[name, harness]];

export async function checkAccounts(local: LocalHarness, settings: Settings): Promise<Finding[]> {
  const signIns = getAccounts(local).map(([choice, harness]) =>
    checkSignIn(local, choice, harness, settings),
  );
  return [...(await Promise.all(signIns)).flat(), ...(await checkModel(local, settings))];
}

function findAccount({ driver, config }: Harness, { env }: Settings): { account?: Account; model?: string } {
  const credentials = resolveCredentials(driver, config, config.model, env.variables);
  return "problem" in credentials ? {} : credentials;
}

/** A missing key is only a warning for a program that is on PATH but not in server.yml. */
async function checkSignIn(
  { name, configured }: LocalHarness,
  choice: string,
  harness: Harness,
  settings: Settings,
): Promise<Finding[]> {
  const signIn = harness.signIn();
  const report = reporter(name, "sign-in", { name: choice, ...signInToJson(signIn) });
  const label = choice === name ? "" : `${choice}: `;
  if ("problem" in signIn)
    return [report[configured ? "problem" : "warning"](`${label}It cannot sign in.`, signIn.problem)];

  const { account } = findAccount(harness, settings);
  // This runs a `bearer-command`. A subscription's login is left alone, since reading it may renew it.
  const credential = account?.kind === "key" ? await account.getCredential() : undefined;
  if (account && credential && "expired" in credential)
    return [report.problem(`${label}It cannot sign in: ${credential.expired}`, account.refusalAdvice)];
  const findings = [report.fine(label + formatSignIn(signIn))];
  if (account) findings.push(...checkAddress(harness, account, { name, label, file: settings.file }));
  if (account?.kind !== "subscription") return findings;

  const { says, url } = account.api === "anthropic" ? CLAUDE_TERMS : CHATGPT_TERMS;
  const text = `${label}${says} Here, everyone who can start an agent uses it.`;
  const fix = `Use an API key, unless you alone start agents and the terms allow your use: ${url}`;
  return [...findings, reporter(name, "terms", { name: choice, url }).warning(text, fix)];
}

async function checkModel({ name, harness }: LocalHarness, settings: Settings): Promise<Finding[]> {
  const { account, model } = findAccount(harness, settings);
  if (model === undefined && (account?.keyless || account?.protocol === "chat-completions")) {
    const text = "Its entry has no `model`, so it asks for its default one, which this server may lack.";
    return [reporter(name, "model").warning(text, `Set \`harnesses.${name}.model\` in ${settings.file}.`)];
  }
  // A subscription is not billed per token.
  if (model === undefined || account?.kind !== "key") return [];
  const { fine, warning } = reporter(name, "price", { model });
  if (await findRate(model, account.api, settings.config.prices))
    return [fine(`Its model \`${model}\` has a price.`)];
  const text = `Its model \`${model}\` has no price, so its runs show as unpriced and are held by tokens, not dollars.`;
  const fix = account.keyless
    ? `If its server charges nothing, leave it so. Otherwise add it to \`prices\` in ${settings.file}.`
    : `Add \`prices: { ${JSON.stringify(model)}: { input: 3, output: 15 } }\` to ${settings.file}, with its dollars for a million tokens.`;
  return [warning(text, fix)];
}
