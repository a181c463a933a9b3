import { randomUUID } from "node:crypto";
import type { Context } from "hono";
import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Viewer, Visit } from "../context.ts";
import { assetAt, type Refusal } from "../base-app.ts";
import type { Note } from "../sessions.ts";
import { Markdown } from "./markdown.tsx";

const SECTIONS = { Inbox: "/", Batches: "/batches", Cost: "/cost", Schedules: "/schedules" };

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
        <link rel="icon" href={assetAt("icon.svg")} />
        <link rel="stylesheet" href={assetAt("coppice.css")} />
        <script type="module" src={assetAt("coppice.js")} />
      </head>
      <body>{children}</body>
    </html>
  );
}

const Brand = () => (
  <a class="brand" href="/">
    <img src={assetAt("icon.svg")} alt="" width="24" height="24" /> Coppice
  </a>
);

/** A page for someone who may not be signed in. */
export function Lobby({ title, children }: { title: string; children: Child }) {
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

export const refusalPage = (c: Context, { status, title, message }: Refusal) =>
  respond(
    c,
    <Lobby title={title}>
      <p role="alert">{message}</p>
    </Lobby>,
    status,
  );

/** What every form of the dashboard carries. */
export const Proof = ({ viewer }: { viewer: Viewer }) => (
  <>
    <input type="hidden" name="token" value={viewer.formToken} />
    <input type="hidden" name="once" value={randomUUID()} />
  </>
);

interface Heading {
  title: string;
  section: keyof typeof SECTIONS;
  note?: Note;
}

/** The script keeps each element with an id and `data-live` as the server would send it now. */
export function page(c: Visit, { title, section, note }: Heading, content: Child): Promise<Response> {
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
          {Object.entries(SECTIONS).map(([name, path]) => (
            <a href={path} aria-current={name === section ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <form class="viewer" method="post" action="/sign-out">
          <Proof viewer={viewer} />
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
