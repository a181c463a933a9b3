export type Level = "read" | "write";
export type Permissions = Record<string, Level>;

export const roles = ["none", "read", "triage", "write", "maintain", "admin"] as const;
export type Role = (typeof roles)[number];

export interface User {
  id: number;
  login: string;
  type: "User" | "Bot" | "Organization";
  /** Of an organisation: the person who owns it. */
  admin?: User;
  /** Of an organisation. */
  teams?: Team[];
  /** Of a bot: the login that GitHub shows in its place, everywhere but in the list of reviews and in GraphQL. */
  shownAs?: string;
  deleted?: true;
}

export const COPILOT_LOGIN = "copilot-pull-request-reviewer[bot]";

export interface Team {
  id: number;
  name: string;
  slug: string;
  organization: User;
  members: Set<User>;
}

export interface App {
  id: number;
  slug: string;
  name: string;
  description?: string;
  homepage?: string;
  bot: User;
  owner: User;
  permissions: Permissions;
  events: string[];
  clientId: string;
  clientSecret: string;
  callbackUrls: string[];
  setup?: { url: string; onUpdate: boolean };
}

/** `members` is a permission of an organisation, so an installation on a person's account never has it. */
export function getPermissionsOn(account: User, agreed: Permissions): Permissions {
  if (account.type === "Organization") return agreed;
  return Object.fromEntries(Object.entries(agreed).filter(([name]) => name !== "members"));
}
