import { Hono } from "hono";
import { z } from "zod";
import { requireRead } from "../rules/access.ts";
import { render } from "../server/attachments.ts";
import { findRepo } from "../state/state.ts";
import { parseBody, type Api } from "./request.ts";

export const markdown = new Hono<Api>();

markdown.post("/markdown", (c) => {
  const { text, context = "" } = parseBody(c, z.object({ text: z.string(), context: z.string().optional() }));
  const repo = findRepo(c.env.github, context);
  if (repo) requireRead(repo, c.env.caller, "contents");
  return c.html(render(c.env.github, c.env.caller, text));
});
