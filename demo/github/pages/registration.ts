import { Hono } from "hono";
import { html } from "hono/html";
import { getAdmin } from "../rules/access.ts";
import { readManifest } from "../rules/manifest.ts";
import { findUser } from "../state/state.ts";
import { redirectTo, notFound, renderPage, requireUser, type Pages, type PageContext } from "./page.ts";

function refuse(c: PageContext, problems: string[]) {
  const items = problems.map((problem) => html`<li>${problem}</li>`);
  return renderPage(
    c,
    "Invalid GitHub App configuration",
    html`<ul>
      ${items}
    </ul>`,
    422,
  );
}

export const registration = new Hono<Pages>();

// A POST from another site comes without the session's cookie. The GET that it is sent on to has it.
registration.on("POST", ["/settings/apps/new", "/organizations/:org/settings/apps/new"], (c) => {
  const { github, fields } = c.env;
  const org = c.req.param("org");
  const organization = org ? findUser(github, org) : undefined;
  if (org && organization?.type !== "Organization") return notFound(c, `There is no organization ${org}.`);
  const manifest = readManifest(fields.manifest ?? "", github.strictHookUrl);
  if (Array.isArray(manifest)) return refuse(c, manifest);
  const id = github.flows.manifests.issue({ manifest, organization, state: c.req.query("state") });
  return c.redirect(`/settings/apps/manifest/${id}`);
});

registration.on(["GET", "POST"], "/settings/apps/manifest/:id", (c) => {
  const { github, fields } = c.env;
  const user = requireUser(c);
  const posted = github.flows.manifests.read(c.req.param("id"));
  if (!posted) return notFound(c, "This manifest was used already, or is over an hour old.");
  const { manifest, state, organization: owner = user } = posted;
  if (getAdmin(owner) !== user) return notFound(c, `${user.login} is no owner of ${owner.login}.`);
  const name = fields.name ?? manifest.name ?? "";
  if (c.req.method === "GET") {
    const form = html`<form method="post">
      <label>GitHub App name <input name="name" value="${name}" required /></label>
      <button>Create GitHub App</button>
    </form>`;
    return renderPage(c, `Register an App for ${owner.login}`, form);
  }
  if (!/[a-z\d]/i.test(name)) return refuse(c, ["Name cannot be blank"]);
  if (name.length > 34) return refuse(c, ["Name cannot be longer than 34 characters"]);
  github.flows.manifests.redeem(c.req.param("id"));
  const code = github.flows.registrations.issue({ manifest, name, owner });
  return redirectTo(c, manifest.redirect_url, { code, state });
});
