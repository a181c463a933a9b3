import { z } from "zod";
import { trimmed } from "./builders.ts";

const normalizeLogin = (login: string) => login.toLowerCase().replace(/\[bot\]$/, "");

export const reviewBots = z
  .array(trimmed.regex(/^[\w-]+(?:\[[Bb][Oo][Tt]\])?$/, "a bot's login, with or without [bot]"))
  .max(20)
  .default([]);

/** A person can have the same name as an App, so the account type counts too. */
export function isReviewBot(bots: string[], { login, type }: { login: string; type: string }): boolean {
  return type === "Bot" && bots.some((bot) => normalizeLogin(bot) === normalizeLogin(login));
}
