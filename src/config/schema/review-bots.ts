import { z } from "zod";
import { trimmed } from "./builders.ts";

/** Copilot has this login in the list of reviews. In webhooks and in comments it is `Copilot`, with no `[bot]`. */
export const COPILOT_LOGIN = "copilot-pull-request-reviewer[bot]";

const normalizeLogin = (login: string) => login.toLowerCase().replaceAll(/^@|\[bot\]$/g, "");

/** Whether a name in the config means Copilot. */
export const namesCopilot = (name: string) =>
  /^(github-)?copilot$|^copilot-pull-request-reviewer$/.test(normalizeLogin(name));

export const reviewBots = z
  .array(trimmed.regex(/^@?[\w-]+(?:\[[Bb][Oo][Tt]\])?$/, "a bot's login, with or without [bot]"))
  .max(20)
  .default([]);

/** A person can have the same name as an App, so the account type counts too. Any other App's login ends in `[bot]`. */
export function isReviewBot(bots: string[], { login, type }: { login: string; type: string }): boolean {
  if (type !== "Bot") return false;
  if (login === "Copilot" || login === COPILOT_LOGIN) return bots.some(namesCopilot);
  return bots.some((bot) => !namesCopilot(bot) && normalizeLogin(bot) === normalizeLogin(login));
}
