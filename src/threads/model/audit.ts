import { z } from "zod";
import type { Actor } from "./inputs.ts";

const MAX_TEXT_LENGTH = 1000;

export const auditEntrySchema = z.object({
  /** A login, `the operator`, or `the agent of` a thread. */
  by: z.string(),
  via: z.enum(["github", "dashboard", "tool"]),
  /** The number of the issue or PR. */
  on: z.number().optional(),
  /** Such as `/retry` or `label agent`. */
  what: z.string(),
  text: z.string().optional(),
  refused: z.boolean().optional(),
});

export type AuditEntry = z.output<typeof auditEntrySchema>;

export function buildAuditEntry(
  { login, agent, operator }: Pick<Actor, "login" | "agent" | "operator">,
  auditEntry: Omit<AuditEntry, "by">,
): AuditEntry {
  const by = agent ? `the agent of ${agent}` : operator ? "the operator" : login;
  const text = auditEntry.text?.slice(0, MAX_TEXT_LENGTH) || undefined;
  return { by, ...auditEntry, what: auditEntry.what.slice(0, 100), text };
}
