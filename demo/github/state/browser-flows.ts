import type { Manifest } from "../rules/manifest.ts";
import type { User } from "./state.ts";
import { Tickets } from "./expiring-codes.ts";

const minute = 60_000;
const day = 24 * 60 * minute;

export type Flows = ReturnType<typeof createFlows>;

/** What GitHub remembers between the steps that a browser takes. */
export const createFlows = () => ({
  sessions: new Tickets<User>(14 * day),
  /** Posted, and waiting for a person. Without an organisation, the App is that person's. */
  manifests: new Tickets<{ manifest: Manifest; state?: string; organization?: User }>(60 * minute),
  /** Agreed to, and waiting for their conversion. */
  registrations: new Tickets<{ manifest: Manifest; name: string; owner: User }>(60 * minute),
  authorizations: new Tickets<{ user: User; redirectUri: string; challenge?: string }>(10 * minute),
  refreshTokens: new Tickets<User>(184 * day),
});
