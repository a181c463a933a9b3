import { z } from "zod";
import type { Environment } from "../../../config/env/env-config.ts";
import { statusOf } from "../../../github/errors.ts";
import { type RegisteredApp, Registration } from "../../../github/app/registration.ts";
import type { Finding } from "./finding.ts";
import { judgeInstallations, judgeRights, rightsIn } from "./permissions.ts";
import { judgeDeliveries, judgeHook } from "./webhook.ts";

const subject = "GitHub App";
/** Tokens are dated this many seconds back, so GitHub refuses those of a clock that is further ahead. */
const MOST_SKEW = 30;

/** `manifest` is the text of app.yml. */
export async function checkApp(environment: Environment, manifest: string): Promise<Finding[]> {
  const about = { subject, topic: "credentials" };
  if (!environment.app) {
    const fix =
      "Run `coppice start`. It prints a setup link, which registers one. `coppice demo` needs no App.";
    return [{ ...about, level: "warning", text: "There are no credentials of an App yet.", fix }];
  }
  const github = new Registration(environment.app, environment.apiUrl);
  let app: RegisteredApp;
  try {
    app = await github.app();
  } catch (error) {
    return [{ ...about, level: "problem", ...refusal(error, environment) }, ...clock(github.skew)];
  }

  const wanted = rightsIn(manifest);
  const settings = settingsPageOf(app);
  const rest = await Promise.all([
    asking("installations", async () => judgeInstallations(await github.installations(), app, wanted)),
    asking("webhook", async () => {
      const hook = await github.hook();
      const findings = judgeHook(hook, environment, settings);
      if (!hook?.url) return findings;
      return [
        ...findings,
        ...(await asking("deliveries", async () => judgeDeliveries(await github.deliveries(), settings))),
      ];
    }),
  ]);
  return [
    { ...about, level: "fine", text: `GitHub accepts the credentials of ${app.slug}.` },
    ...clock(github.skew),
    ...judgeRights(app, wanted, settings),
    ...rest.flat(),
  ];
}

function reasonOf(error: unknown): string {
  if (error instanceof z.ZodError) return "the reply is not one of GitHub's";
  return error instanceof Error ? error.message.replaceAll(/[\s\p{C}]+/gu, " ").slice(0, 200) : "no reason";
}

function refusal(error: unknown, { apiUrl, app }: Environment): { text: string; fix: string } {
  if (statusOf(error) === 401 || statusOf(error) === 404) {
    return {
      text: `${apiUrl} does not accept the credentials of App ${app?.id} (${reasonOf(error)}).`,
      fix: "Compare APP_ID with the App's settings page, make a new private key there, and check GITHUB_API_URL.",
    };
  }
  return {
    text: `${apiUrl} does not answer as GitHub does (${reasonOf(error)}).`,
    fix: "Check GITHUB_API_URL and this machine's network, or try again later.",
  };
}

function clock(skew: number | undefined): Finding[] {
  if (skew === undefined) return [];
  const seconds = Math.round(skew / 1000);
  const about = { subject, topic: "clock", facts: { seconds } };
  if (Math.abs(seconds) <= MOST_SKEW)
    return [{ ...about, level: "fine", text: "This machine's clock agrees with GitHub's." }];
  const text = `This machine's clock is ${Math.abs(seconds)} s ${seconds > 0 ? "ahead of" : "behind"} GitHub's, which may then refuse the App's tokens.`;
  return [
    {
      ...about,
      level: "warning",
      text,
      fix: "Turn on time synchronisation, as with `timedatectl set-ntp true`.",
    },
  ];
}

/** One question that fails does not hide the answers to the others. */
function asking(topic: string, ask: () => Promise<Finding[]>): Promise<Finding[]> {
  return ask().catch((error: unknown) => [
    {
      subject,
      topic,
      level: "warning",
      text: `GitHub did not tell of the App's ${topic} (${reasonOf(error)}).`,
      fix: "Run `coppice doctor` again later.",
    },
  ]);
}

function settingsPageOf({ html_url: page, owner, slug }: RegisteredApp): string {
  const account = owner?.type === "Organization" ? `/organizations/${owner.login}` : "";
  return new URL(`${account}/settings/apps/${slug}`, page).href;
}
