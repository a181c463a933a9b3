import { Hono } from "hono";
import { z } from "zod";
import { render } from "../server/attachments.ts";
import { parseBody, type Api } from "./request.ts";

export const markdown = new Hono<Api>();

markdown.post("/markdown", (c) => {
  const { text } = parseBody(c, z.object({ text: z.string() }));
  return c.html(render(c.env.github, c.env.caller, text));
});
