import type { Context } from "hono";
import type { Child } from "hono/jsx";
import { DefinitionList } from "../parts/basics.tsx";
import { Alert, publicPage } from "../parts/layout.tsx";
import { type SetupForm, type Source, buildAppsUrl, type buildManifest } from "./manifest.ts";
import type { Attempt } from "./progress.ts";

const Steps = ({ at }: { at: number }) => (
  <ol class="steps">
    {["Describe", "Register", "Install"].map((step, index) => (
      <li aria-current={index === at ? "step" : undefined}>{step}</li>
    ))}
  </ol>
);

interface DescribePageProps {
  values: Record<keyof SetupForm, string>;
  token: string;
  problems: string[];
  /** What the operator should know about this worker. */
  warnings: string[];
  /** A registration that began before Coppice restarted. */
  interrupted?: Attempt;
  /** An address that does not lead to this server, and that the operator may insist on. */
  unreachable?: string;
}

const Interrupted = ({ form, state }: Attempt) => (
  <p class="note refused">
    Coppice restarted during the registration of “{form.name}”. If it is among{" "}
    <a href={buildAppsUrl(form)}>your Apps on GitHub</a>,{" "}
    {state
      ? "reload the tab that GitHub sent back here, within an hour. If that tab is gone, delete the App on GitHub, and register it again below."
      : "delete it there, and register it again below. It was begun in another browser, so Coppice cannot get its secrets."}
  </p>
);

export function describePage(c: Context, props: DescribePageProps) {
  const { values, token, problems, warnings, interrupted, unreachable } = props;
  const field = (name: keyof SetupForm, label: string, hint: Child) => (
    <div class="field">
      <label for={name}>{label}</label>
      <input
        id={name}
        name={name}
        value={values[name]}
        aria-describedby={`${name}-hint`}
        autocapitalize="off"
        spellcheck={false}
      />
      <small id={`${name}-hint`}>{hint}</small>
    </div>
  );
  const choice = (source: Source, label: string, hint: Child) => (
    <div class="field choice">
      <label>
        <input
          type="radio"
          name="source"
          value={source}
          checked={values.source === source}
          aria-describedby={`by-${source}`}
        />{" "}
        {label}
      </label>
      <small id={`by-${source}`}>{hint}</small>
    </div>
  );
  return publicPage(
    c,
    "Set up Coppice",
    <>
      <Steps at={0} />
      {problems.map((problem) => (
        <Alert>{problem}</Alert>
      ))}
      {warnings.map((warning) => (
        <p class="note refused">{warning}</p>
      ))}
      {interrupted && <Interrupted {...interrupted} />}
      <form method="post" action="/setup">
        <input type="hidden" name="token" value={token} />
        {field("name", "App name", "No other App or account on GitHub may have it.")}
        {field(
          "organisation",
          "Organisation",
          "It will own the App, and its members can sign in to the dashboard. Leave it empty for your own account, and only you can.",
        )}
        {field("github", "GitHub", "github.com, or the address of your GitHub Enterprise.")}
        {field(
          "address",
          "This server's address",
          "Where people open the dashboard. With polling, a local one will do.",
        )}
        <fieldset>
          <legend>How Coppice hears from GitHub</legend>
          {choice(
            "poll",
            "Polling",
            "Coppice asks GitHub for news, and needs no public address. The buttons on checks do not work.",
          )}
          {choice(
            "address",
            "Webhooks, to this server",
            "The fastest way. GitHub must be able to reach the address above.",
          )}
          {choice(
            "relay",
            "Webhooks, through a relay",
            "The relay can read every webhook, and so can anyone who knows its address. That includes the issues and comments of private repositories.",
          )}
          {field(
            "relay",
            "Webhook relay",
            <>
              Only for a relay: a channel from{" "}
              <a href="https://smee.io/new" target="_blank" rel="noreferrer">
                smee.io
              </a>
              , or from a smee of your own.
            </>,
          )}
        </fieldset>
        <div class="buttons">
          <button class="primary">Next</button>
          {unreachable && (
            <button name="anyway" value={unreachable}>
              Use this address anyway
            </button>
          )}
        </div>
      </form>
    </>,
    problems.length > 0 ? 400 : 200,
  );
}

type Manifest = ReturnType<typeof buildManifest>;

export function registerPage(c: Context, form: SetupForm, manifest: Manifest, action: string) {
  const withLevel = (level: string) =>
    Object.entries(manifest.default_permissions)
      .flatMap(([name, granted]) => (granted === level ? name.replaceAll("_", " ") : []))
      .join(", ");
  return publicPage(
    c,
    "Register the App",
    <>
      <Steps at={1} />
      <DefinitionList
        rows={[
          ["Name", form.name],
          ["Owner", form.organisation || "Your account"],
          ["Address", form.address],
          ["Webhooks", manifest.hook_attributes?.url ?? "None. Coppice polls GitHub."],
          ["Writes", withLevel("write")],
          ["Reads", withLevel("read")],
        ]}
      />
      <p>
        GitHub asks you to confirm, and then where to install it. The App's secrets go straight to this
        server.
      </p>
      <form method="post" action={action} class="buttons">
        <input type="hidden" name="manifest" value={JSON.stringify(manifest)} />
        <button class="primary">Continue to GitHub</button>
        <a class="button" href="/setup">
          Back
        </a>
      </form>
    </>,
  );
}
