import { Hono } from "hono";
import { setCookie } from "hono/cookie";
import { html } from "hono/html";
import type { GitHubState } from "../state/state.ts";
import { notFound, SESSION, renderPage, type Pages } from "./page.ts";

const listPeople = (github: GitHubState) =>
  github.users.filter(({ type, deleted }) => type === "User" && !deleted);

export const login = new Hono<Pages>();

login.get("/login", (c) => {
  const buttons = listPeople(c.env.github).map(
    (user) => html`<p><button name="login" value="${user.login}">Sign in as ${user.login}</button></p>`,
  );
  return renderPage(c, "Sign in to the local GitHub", html`<form method="post">${buttons}</form>`);
});

login.post("/login", (c) => {
  const { github, fields } = c.env;
  const user = listPeople(github).find((each) => each.login === fields.login);
  if (!user) return notFound(c, "There is no such person.");
  setCookie(c, SESSION, github.flows.sessions.issue(user), { httpOnly: true, sameSite: "Lax" });
  const back = URL.parse(c.req.query("return_to") ?? "", c.req.url);
  return c.redirect(back?.origin === new URL(c.req.url).origin ? back.href : "/login");
});
