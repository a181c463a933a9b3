import { createHash } from "node:crypto";
import { newId } from "./providers/provider.ts";

/**
 * A provider seals its model's thinking, and the harness sends that back in later requests. Here a seal is valid only
 * for the key that got it. It looks like base64, because harnesses drop a signature that does not.
 */
export const newSeal = (key: string) => `SEAL${getOwner(key)}${newId()}`;

export function hasForeignSeal(body: unknown, key: string): boolean {
  const seals = [...JSON.stringify(body).matchAll(/"SEAL([\da-f]{16})[\da-f]{32}"/g)];
  return seals.some(([, owner]) => owner !== getOwner(key));
}

const getOwner = (key: string) => createHash("sha256").update(key).digest("hex").slice(0, 16);
