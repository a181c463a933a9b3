import { z } from "zod";
import { newSecret, type Vault } from "../engine/records/vault.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";
/** Where GitHub redirects people after they sign in. */
export const CALLBACK_PATH = "/sign-in/done";
export const LINK_MINUTES = 15;

/** Only a path of this site, so that a form or a sign-in cannot lead elsewhere. */
export const pathSchema = z
  .string()
  .regex(/^\/(?![/\\])[\w/?=&%.*+!'()~:,@-]{0,2000}$/)
  .catch("/");

/** A path that signs one browser in as the operator, once. */
export async function createOperatorLink(vault: Vault): Promise<string> {
  const secret = newSecret();
  await vault.put("link", secret, true, LINK_MINUTES * 60_000);
  return `/sign-in/link?token=${secret}`;
}
