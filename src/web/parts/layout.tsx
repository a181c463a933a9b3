import { randomUUID } from "node:crypto";
import type { Context } from "hono";
import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Viewer, RequestContext } from "../context.ts";
import { getAssetUrl, type HttpError } from "../base-app.ts";
import type { Flash } from "../sessions.ts";
import { Markdown } from "./markdown.tsx";

const TABS = { Inbox: "/", Batches: "/batches", Cost: "/cost", Schedules: "/schedules" };

export async function respond(
  c: Context,
  page: Child,
  status: ContentfulStatusCode = 200,
): Promise<Response> {
  return c.html(
    <>
      {raw("<!doctype html>")}
      {page}
    </>,
    status,
  );
}

function Document({ title, children }: { title: string; children: Child }) {
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Coppice`}</title>
        <link rel="icon" href={getAssetUrl("icon.svg")} />
        <link rel="stylesheet" href={getAssetUrl("coppice.css")} />
        <script type="module" src={getAssetUrl("coppice.js")} />
      </head>
      <body>{children}</body>
    </html>
  );
}

const Brand = () => (
  <a class="brand" href="/">
    <img src={getAssetUrl("icon.svg")} alt="" width="24" height="24" /> Coppice
  </a>
);

/** A page for someone who may not be signed in. */
export function PublicPage({ title, children }: { title: string; children: Child }) {
  return (
    <Document title={title}>
      <main class="lobby">
        <Brand />
        <div class="card">
          <h1>{title}</h1>
          {children}
        </div>
      </main>
    </Document>
  );
}

export const errorPage = (c: Context, { status, title, message }: HttpError) =>
  respond(
    c,
    <PublicPage title={title}>
      <p role="alert">{message}</p>
    </PublicPage>,
    status,
  );

/** What every form of the dashboard carries. */
export const FormTokens = ({ viewer }: { viewer: Viewer }) => (
  <>
    <input type="hidden" name="token" value={viewer.formToken} />
    <input type="hidden" name="once" value={randomUUID()} />
  </>
);

interface PageOptions {
  title: string;
  tab: keyof typeof TABS;
  note?: Flash;
}

/** The script keeps each element with an id and `data-live` as the server would send it now. */
export function page(
  c: RequestContext,
  { title, tab: section, note }: PageOptions,
  content: Child,
): Promise<Response> {
  const { viewer } = c.var;
  return respond(
    c,
    <Document title={title}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header>
        <Brand />
        <nav aria-label="Sections">
          {Object.entries(TABS).map(([name, path]) => (
            <a href={path} aria-current={name === section ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <form class="viewer" method="post" action="/sign-out">
          <FormTokens viewer={viewer} />
          <span>{viewer.login ?? "Operator"}</span>
          <button class="plain">Sign out</button>
        </form>
      </header>
      <main id="main">
        <p id="stale" class="note refused" role="status" hidden>
          This page is not up to date: Coppice does not answer, or you are signed out.
        </p>
        {note && (
          <div
            data-answer=""
            class={note.refused ? "note refused" : "note"}
            role={note.refused ? "alert" : "status"}
          >
            <Markdown text={note.text} />
          </div>
        )}
        {content}
      </main>
    </Document>,
  );
}
