import { randomBytes, verify } from "node:crypto";
import { z } from "zod";
import { suspendedError } from "./access.ts";
import { getPermissions, type Caller, type Grant, type GitHubState } from "../state/state.ts";
import type { Permissions, User } from "../state/accounts.ts";
import { ApiError } from "../api-error.ts";

const hour = 3_600_000;

export function issueUserToken(github: GitHubState, user: User) {
  const token = `ghp_${randomBytes(18).toString("hex")}`;
  github.tokens.set(token, { user });
  return token;
}

/** What an App gets when a person signs in to it. */
export function issueSignInTokens(github: GitHubState, user: User) {
  const token = `ghu_${randomBytes(18).toString("hex")}`;
  github.tokens.set(token, { user, viaApp: { app: github.app, expiresAt: Date.now() + 8 * hour } });
  return {
    access_token: token,
    expires_in: 8 * 3600,
    refresh_token: github.flows.refreshTokens.issue(user, "ghr_"),
    refresh_token_expires_in: 184 * 24 * 3600,
    scope: "",
    token_type: "bearer",
  };
}

export function issueInstallationToken(github: GitHubState, request: Omit<Grant, "expiresAt">) {
  const { app } = request.installation;
  const token = `ghs_${app.id}_${randomBytes(36).toString("hex")}`;
  const grant = { ...request, expiresAt: Date.now() + hour };
  github.tokens.set(token, { user: app.bot, grant });
  return { token, grant };
}

/** The caller of an Authorization header. Undefined with no header, and an error for invalid credentials. */
export function identify(github: GitHubState, header: string | null): Caller | ApiError | undefined {
  if (!header) return undefined;
  const [scheme = "", value = ""] = header.split(" ");
  if (/^bearer$/i.test(scheme) && value.split(".").length === 3) return identifyApp(github, value);
  const tokens = /^basic$/i.test(scheme) ? Buffer.from(value, "base64").toString().split(":") : [value];
  const caller = tokens.map((token) => github.tokens.get(token)).findLast(Boolean);
  const expired = ((caller?.grant ?? caller?.viaApp)?.expiresAt ?? Infinity) <= Date.now();
  if (!caller || caller.user.deleted || expired) return new ApiError(401, "Bad credentials");
  const { grant } = caller;
  if (grant?.installation.suspended) return suspendedError();
  return grant ? { ...caller, grant: { ...grant, permissions: getCurrentPermissions(grant) } } : caller;
}

/** A token loses a permission as soon as its installation does, and never gains one. */
function getCurrentPermissions({ installation, permissions }: Grant) {
  const held: Permissions = {};
  for (const [scope, level] of Object.entries(getPermissions(installation))) {
    const granted = permissions[scope];
    if (granted) held[scope] = level === "read" ? level : granted;
  }
  return held;
}

const jwtHeader = z.object({ alg: z.literal("RS256") });
const jwtClaims = z.object({ iss: z.coerce.string(), iat: z.int(), exp: z.int() });

function identifyApp(github: GitHubState, jwt: string) {
  const [header = "", claims = "", signature = ""] = jwt.split(".");
  const signedText = Buffer.from(`${header}.${claims}`);
  const signed = verify("sha256", signedText, github.publicKey, Buffer.from(signature, "base64url"));
  const { data } = jwtClaims.safeParse(decode(claims));
  if (!signed || !data || !jwtHeader.safeParse(decode(header)).success) {
    return new ApiError(401, "A JSON web token could not be decoded");
  }
  const now = Date.now() / 1000;
  if (!github.registered || data.iss !== String(github.app.id))
    return new ApiError(401, "'Issuer' claim ('iss') names no App");
  if (data.iat > now) return new ApiError(401, "'Issued at' claim ('iat') is in the future");
  if (data.exp <= now) return new ApiError(401, "'Expiration time' claim ('exp') is in the past");
  if (data.exp > now + 600)
    return new ApiError(401, "'Expiration time' claim ('exp') is too far in the future");
  return { user: github.app.bot, app: github.app };
}

function decode(part: string): unknown {
  try {
    return JSON.parse(Buffer.from(part, "base64url").toString());
  } catch {
    return undefined;
  }
}
