import { z } from "zod";
import { getHttpStatus } from "../../../github/errors.ts";
import { type RegisteredApp, Registration } from "../../../github/app/registration.ts";
import type { AppYml } from "../../../web/setup/manifest.ts";
import { judgeAccess, judgeInstallations } from "./access.ts";
import { type Finding, reporter } from "./finding.ts";
import { type AppSettings, judgeDeliveries, judgeHook } from "./webhook.ts";

const subject = "GitHub App";
/** Tokens are dated this many seconds back, so GitHub refuses those of a clock that is further ahead. */
const MAX_SKEW_SECONDS = 30;

export async function checkApp(env: AppSettings, appYml: AppYml): Promise<Finding[]> {
  const { fine, warning, problem } = reporter(subject, "credentials");
  if (!env.app) {
    const fix =
      "Run `coppice start`. It prints a setup link, which registers one. `coppice demo` needs no App.";
    return [warning("There are no credentials of an App yet.", fix)];
  }
  const github = new Registration(env.app, env.apiUrl);
  let app: RegisteredApp;
  try {
    app = await github.app();
  } catch (error) {
    const failure = [401, 404].includes(getHttpStatus(error) ?? 0)
      ? problem(
          `${env.apiUrl} does not accept the credentials of App ${env.app.id} (${describeError(error)}).`,
          "Compare APP_ID with the App's settings page, make a new private key there, and check GITHUB_API_URL.",
        )
      : problem(
          `${env.apiUrl} does not answer as GitHub does (${describeError(error)}).`,
          "Check GITHUB_API_URL, HTTPS_PROXY and this machine's network, or try again later.",
        );
    return [failure, ...judgeClock(github.skew)];
  }

  const wanted = { permissions: appYml.default_permissions, events: appYml.default_events };
  const settingsUrl = getSettingsUrl(app);
  const checkDeliveries = async () => judgeDeliveries(await github.deliveries(), settingsUrl, !!env.relay);
  const [installations, fetchingHook] = [github.installations(), github.hook()];
  const rest = await Promise.all([
    warnOnFailure("installations", async () => judgeInstallations(await installations, app, wanted)),
    warnOnFailure("webhook", async () => {
      const hook = await fetchingHook;
      const deliveries = hook?.url ? await warnOnFailure("deliveries", checkDeliveries) : [];
      return [...judgeHook(hook, env, settingsUrl), ...deliveries];
    }),
  ]);
  // Events are what a webhook sends, so an App that is only polled has none.
  const needsEvents =
    !env.poll ||
    (await fetchingHook.then(
      (hook) => !!hook?.url,
      () => false,
    ));
  const needed = needsEvents ? wanted : { ...wanted, events: [] };
  return [
    fine(`GitHub accepts the credentials of ${app.slug}.`),
    ...judgeClock(github.skew),
    ...judgeAccess(app, await installations.catch(() => []), needed, settingsUrl),
    ...rest.flat(),
  ];
}

function describeError(error: unknown): string {
  if (error instanceof z.ZodError) return "the reply is not one of GitHub's";
  return error instanceof Error ? error.message.replaceAll(/[\s\p{C}]+/gu, " ").slice(0, 200) : "no reason";
}

function judgeClock(skew: number | undefined): Finding[] {
  if (skew === undefined) return [];
  const seconds = Math.round(skew / 1000);
  const { fine, warning } = reporter(subject, "clock", { seconds });
  if (Math.abs(seconds) <= MAX_SKEW_SECONDS) return [fine("This machine's clock agrees with GitHub's.")];
  const text = `This machine's clock is ${Math.abs(seconds)} s ${seconds > 0 ? "ahead of" : "behind"} GitHub's, which may then refuse the App's tokens.`;
  return [warning(text, "Turn on time synchronisation, as with `timedatectl set-ntp true`.")];
}

/** One failed request must not hide the other findings. */
function warnOnFailure(topic: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  return check().catch((error: unknown) => {
    const text = `GitHub did not tell of the App's ${topic} (${describeError(error)}).`;
    return [reporter(subject, topic).warning(text, "Run `coppice doctor` again later.")];
  });
}

function getSettingsUrl({ html_url: page, owner, slug }: RegisteredApp): string {
  const account = owner?.type === "Organization" ? `/organizations/${owner.login}` : "";
  return new URL(`${account}/settings/apps/${slug}`, page).href;
}
