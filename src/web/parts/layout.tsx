import type { Context } from "hono";
import { html } from "hono/html";
import type { Child } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { type RequestContext, requireRepository } from "../context.ts";
import { getAssetUrl } from "../assets.ts";
import type { HttpError } from "../base-app.ts";
import { Answers } from "../presses/answers.tsx";
import { Form } from "./form.tsx";
import { LostNote } from "./lost.tsx";

const TABS = { Inbox: "/", Batches: "/batches", Cost: "/cost", Schedules: "/schedules" };

async function respond(c: Context, title: string, body: Child, status: ContentfulStatusCode = 200) {
  const document = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Coppice`}</title>
        <link rel="icon" href={getAssetUrl("icon.svg")} />
        <link rel="stylesheet" href={getAssetUrl("coppice.css")} />
        <script type="module" src={getAssetUrl("coppice.js")} />
        <script type="module" src={getAssetUrl("scripts/local-time.js")} />
      </head>
      <body>{body}</body>
    </html>
  );
  return c.html(html`<!doctype html>${document}`, status);
}

const Brand = () => (
  <a class="brand" href="/">
    <img src={getAssetUrl("icon.svg")} alt="" width="24" height="24" /> Coppice
  </a>
);

/** A page for someone who may not be signed in. */
export function publicPage(c: Context, title: string, content: Child, status?: ContentfulStatusCode) {
  const body = (
    <main class="public">
      <Brand />
      <div class="card">
        <h1>{title}</h1>
        {content}
      </div>
    </main>
  );
  return respond(c, title, body, status);
}

export const errorPage = (c: Context, { status, title, message }: HttpError) =>
  publicPage(c, title, <p role="alert">{message}</p>, status);

/** What a one-time link opens. Chats and mail scanners fetch links, so only the button uses the link up. */
export function linkPage(c: Context, { title, text, button }: Record<"title" | "text" | "button", string>) {
  const content = (
    <>
      <p>{text}</p>
      <form method="post">
        <button class="primary">{button}</button>
      </form>
    </>
  );
  return publicPage(c, title, content);
}

export const Alert = ({ children }: { children: Child }) => (
  <p class="note refused" role="alert">
    {children}
  </p>
);

interface PageOptions {
  title: string;
  tab: keyof typeof TABS;
}

/** assets/coppice.js keeps each element with an id and `data-live` up to date. */
export async function page(c: RequestContext, { title, tab }: PageOptions, content: Child) {
  const { viewer } = c.var;
  const repository = c.req.param("repo") ? await requireRepository(c) : undefined;
  return respond(
    c,
    title,
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header>
        <Brand />
        <nav aria-label="Sections">
          {Object.entries(TABS).map(([name, path]) => (
            <a href={path} aria-current={name === tab ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <Form c={c} id="sign-out" class="viewer" action="/sign-out">
          <span>{viewer.login ?? "Operator"}</span>
          <button class="plain">Sign out</button>
        </Form>
      </header>
      <main id="main">
        <p id="stale" class="note refused" role="status" hidden>
          This page is not up to date: Coppice does not answer, or you are signed out.
        </p>
        <div id="lost" data-live={repository && ""}>
          {repository && <LostNote repository={repository} />}
        </div>
        {content}
        <Answers c={c} />
      </main>
    </>,
  );
}
