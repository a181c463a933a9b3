import { ExpiringCodes } from "./expiring-codes.ts";
import type { BrowserFlows } from "./state.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

export const createFlows = (): BrowserFlows => ({
  sessions: new ExpiringCodes(14 * DAY),
  manifests: new ExpiringCodes(60 * MINUTE),
  registrations: new ExpiringCodes(60 * MINUTE),
  authorizations: new ExpiringCodes(10 * MINUTE),
  refreshTokens: new ExpiringCodes(184 * DAY),
});
