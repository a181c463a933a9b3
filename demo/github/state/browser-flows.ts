import type { Manifest } from "../rules/manifest.ts";
import type { User } from "./state.ts";
import { ExpiringCodes } from "./expiring-codes.ts";

const minute = 60_000;
const day = 24 * 60 * minute;

export type Flows = ReturnType<typeof createFlows>;

/** What GitHub remembers between the steps that a browser takes. */
export const createFlows = () => ({
  sessions: new ExpiringCodes<User>(14 * day),
  /** Posted, and waiting for a person. Without an organisation, the App is that person's. */
  manifests: new ExpiringCodes<{ manifest: Manifest; state?: string; organization?: User }>(60 * minute),
  /** Agreed to, and waiting for their conversion. */
  registrations: new ExpiringCodes<{ manifest: Manifest; name: string; owner: User }>(60 * minute),
  authorizations: new ExpiringCodes<{ user: User; redirectUri: string; challenge?: string }>(10 * minute),
  refreshTokens: new ExpiringCodes<User>(184 * day),
});
