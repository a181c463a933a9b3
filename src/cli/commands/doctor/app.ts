import { z } from "zod";
import type { EnvConfig } from "../../../config/env/env-config.ts";
import { getHttpStatus } from "../../../github/errors.ts";
import { type RegisteredApp, Registration } from "../../../github/app/registration.ts";
import type { Finding } from "./finding.ts";
import { judgeInstallations, judgePermissions, parseManifest } from "./permissions.ts";
import { judgeDeliveries, judgeHook } from "./webhook.ts";

const subject = "GitHub App";
/** Tokens are dated this many seconds back, so GitHub refuses those of a clock that is further ahead. */
const MAX_SKEW_SECONDS = 30;

/** `manifest` is the text of app.yml. */
export async function checkApp(environment: EnvConfig, manifest: string): Promise<Finding[]> {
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
    return [
      { ...about, level: "problem", ...explainSignInFailure(error, environment) },
      ...judgeClock(github.skew),
    ];
  }

  const wanted = parseManifest(manifest);
  const settings = getSettingsUrl(app);
  const rest = await Promise.all([
    warnOnFailure("installations", async () => judgeInstallations(await github.installations(), app, wanted)),
    warnOnFailure("webhook", async () => {
      const hook = await github.hook();
      const findings = judgeHook(hook, environment, settings);
      if (!hook?.url) return findings;
      return [
        ...findings,
        ...(await warnOnFailure("deliveries", async () =>
          judgeDeliveries(await github.deliveries(), settings),
        )),
      ];
    }),
  ]);
  return [
    { ...about, level: "fine", text: `GitHub accepts the credentials of ${app.slug}.` },
    ...judgeClock(github.skew),
    ...judgePermissions(app, wanted, settings),
    ...rest.flat(),
  ];
}

function describeError(error: unknown): string {
  if (error instanceof z.ZodError) return "the reply is not one of GitHub's";
  return error instanceof Error ? error.message.replaceAll(/[\s\p{C}]+/gu, " ").slice(0, 200) : "no reason";
}

function explainSignInFailure(error: unknown, { apiUrl, app }: EnvConfig): { text: string; fix: string } {
  if (getHttpStatus(error) === 401 || getHttpStatus(error) === 404) {
    return {
      text: `${apiUrl} does not accept the credentials of App ${app?.id} (${describeError(error)}).`,
      fix: "Compare APP_ID with the App's settings page, make a new private key there, and check GITHUB_API_URL.",
    };
  }
  return {
    text: `${apiUrl} does not answer as GitHub does (${describeError(error)}).`,
    fix: "Check GITHUB_API_URL and this machine's network, or try again later.",
  };
}

function judgeClock(skew: number | undefined): Finding[] {
  if (skew === undefined) return [];
  const seconds = Math.round(skew / 1000);
  const about = { subject, topic: "clock", facts: { seconds } };
  if (Math.abs(seconds) <= MAX_SKEW_SECONDS)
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
function warnOnFailure(topic: string, ask: () => Promise<Finding[]>): Promise<Finding[]> {
  return ask().catch((error: unknown) => [
    {
      subject,
      topic,
      level: "warning",
      text: `GitHub did not tell of the App's ${topic} (${describeError(error)}).`,
      fix: "Run `coppice doctor` again later.",
    },
  ]);
}

function getSettingsUrl({ html_url: page, owner, slug }: RegisteredApp): string {
  const account = owner?.type === "Organization" ? `/organizations/${owner.login}` : "";
  return new URL(`${account}/settings/apps/${slug}`, page).href;
}
