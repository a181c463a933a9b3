// A page's address names the presses whose outcomes it shows. So each tab has its own, also without script.

import { createHmac } from "node:crypto";
import type { Press } from "../../engine/records/presses.ts";
import type { RequestContext } from "../context.ts";

const MAX_SHOWN = 10;

const toUrl = (path: string) => new URL(path, "http://localhost");

/** Only the session that pressed can read the outcome, so an address is safe to pass on. */
export const getPressKey = (c: RequestContext, id: string) =>
  createHmac("sha256", c.var.viewer.formToken).update(`press ${id}`).digest("hex").slice(0, 32);

export function withPresses(path: string, ids: string[]): string {
  const url = toUrl(path);
  url.searchParams.delete("press");
  if (ids.length > 0) url.searchParams.set("press", ids.slice(-MAX_SHOWN).join("."));
  return path.replace(/\?.*/, "") + url.search;
}

/** Oldest first. */
export async function readPresses(c: RequestContext, address: string): Promise<(Press & { id: string })[]> {
  const ids = new Set(
    toUrl(address)
      .searchParams.get("press")
      ?.match(/[\da-f]{12}/g)
      ?.slice(-MAX_SHOWN),
  );
  const all = await Promise.all(
    [...ids].map(async (id) => {
      const press = await c.env.engine.presses.read(getPressKey(c, id));
      return press ? { ...press, id } : [];
    }),
  );
  return all.flat();
}
