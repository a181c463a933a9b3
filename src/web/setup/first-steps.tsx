import { z } from "zod";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { APP } from "../../threads/model/effects.ts";
import { getOrigin } from "../base-app.ts";
import type { RequestContext } from "../context.ts";
import { CALLBACK_PATH, WEBHOOK_PATH } from "../links.ts";

const ASK_EVERY_SECONDS = 5;
const MAX_LISTED = 20;

/**
 * If the App has a wrong address, no webhook announces its installation. So while the operator waits for the first
 * repository or the first webhook, GitHub is asked for them.
 */
async function askGitHub(
  { env: { engine } }: RequestContext,
  wanted: Record<"repository" | "webhook", boolean>,
) {
  if (await engine.cache.get("first-steps", z.boolean())) return;
  await engine.cache.set("first-steps", true, ASK_EVERY_SECONDS);
  if (wanted.repository) await engine.addEffect(APP, { effect: { type: "sync-installations" } });
  if (wanted.webhook) await engine.addEffect(APP, { effect: { type: "failed-deliveries" } });
}

const WrongAddress = ({ address }: { address: string }) => (
  <div class="card">
    <h2>
      Is <code>{address}</code> this server's address?
    </h2>
    <p>
      No webhook has ever arrived through it. If it is wrong, nobody can sign in with GitHub either. To change
      it to another <code>ADDRESS</code>:
    </p>
    <ol>
      <li>
        In the App's settings on GitHub, change the webhook URL to <code>ADDRESS{WEBHOOK_PATH}</code>, and the
        callback URL to <code>ADDRESS{CALLBACK_PATH}</code>.
      </li>
      <li>
        Change <code>PUBLIC_URL</code> in the environment, or else in <code>app.env</code> in Coppice's data
        folder.
      </li>
      <li>Restart Coppice.</li>
    </ol>
  </div>
);

/** What the inbox shows until an agent has worked. `repositories` are those that the App can reach. */
export async function FirstSteps({
  c,
  repositories,
}: {
  c: RequestContext;
  repositories: KnownRepository[];
}) {
  const { engine, github, website, publicUrl } = c.env;
  const app = await github.app().catch(() => undefined);
  const isOperator = c.var.viewer.login === undefined;
  const webhooks = isOperator ? (await engine.intake.read([]))?.webhooks : undefined;
  const hasNoneArrived = webhooks !== undefined && webhooks.arrivedAt === undefined;
  if (isOperator)
    await askGitHub(c, { repository: repositories.length === 0, webhook: hasNoneArrived && !webhooks.fault });
  const suspectsAddress = hasNoneArrived && webhooks.fault && !webhooks.relay && publicUrl !== getOrigin(c);
  return (
    <>
      {suspectsAddress && publicUrl && <WrongAddress address={publicUrl} />}
      <div class="card">
        <h2>No agent has worked yet</h2>
        {repositories.length === 0 ? (
          <p>
            {app ? <a href={`${app.page}/installations/new`}>Install the App</a> : "Install the App"} on a
            repository. It shows here a moment later.
          </p>
        ) : (
          <>
            <p>
              Put the label <code>agent</code> on an issue in one of these:
            </p>
            <ul>
              {repositories.slice(0, MAX_LISTED).map(({ name }) => (
                <li>
                  <a href={`${website}/${name}/issues`}>{name}</a>
                </li>
              ))}
            </ul>
          </>
        )}
      </div>
    </>
  );
}
