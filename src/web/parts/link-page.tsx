import type { Context } from "hono";
import { PublicPage, respond } from "./layout.tsx";

/** What a one-time link opens. Chats and mail scanners fetch links, so only its button uses the link up. */
export const linkPage = (c: Context, { title, text, button }: Record<"title" | "text" | "button", string>) =>
  respond(
    c,
    <PublicPage title={title}>
      <p>{text}</p>
      <form method="post">
        <button class="primary">{button}</button>
      </form>
    </PublicPage>,
  );
