import { newSecret, type Vault } from "../engine/vault.ts";

export const LINK_MINUTES = 15;
export const SESSION = 8 * 3600_000;

/** A path that signs one browser in as the operator, once. */
export async function operatorLink(vault: Vault): Promise<string> {
  const secret = newSecret();
  await vault.put("link", secret, true, LINK_MINUTES * 60_000);
  return `/sign-in/link?token=${secret}`;
}
