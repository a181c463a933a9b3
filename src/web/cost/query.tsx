import { z } from "zod";
import { unitSchema } from "../../threads/model/documents.ts";
import { Choices } from "../parts/basics.tsx";

export const OPTIONS = {
  unit: unitSchema.options,
  days: ["7", "30", "90"],
  by: ["repository", "harness"],
  issues: ["10", "50", "200"],
} as const;

/** A value that is not on offer gives the default. */
export const querySchema = z.object({
  unit: z.enum(OPTIONS.unit).catch("dollars"),
  days: z.enum(OPTIONS.days).catch("30"),
  by: z.enum(OPTIONS.by).catch("repository"),
  issues: z.enum(OPTIONS.issues).catch("10"),
});

export type Query = z.output<typeof querySchema>;

/** `section` is the id of what the change concerns, so that the page opens there and not at its top. */
export const linkTo = (query: Query, change: Record<string, string>, section?: string) =>
  `/cost?${new URLSearchParams({ ...query, ...change }).toString()}${section ? `#${section}` : ""}`;

interface SwitchProps {
  query: Query;
  of: keyof Query;
  name: string;
  label(this: void, option: string): string;
  section?: string;
}

export const Switch = ({ query, of, name, label, section }: SwitchProps) => (
  <Choices
    name={name}
    choices={OPTIONS[of].map((option) => ({
      label: label(option),
      href: linkTo(query, { [of]: option }, section),
      chosen: query[of] === option,
    }))}
  />
);
