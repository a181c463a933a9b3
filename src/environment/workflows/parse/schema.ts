// The keys that we read. A value of another type counts as absent, since GitHub's parser has already judged the file.
import { z } from "zod";
import { isTable, type Table } from "./expressions.ts";

const template = z.unknown().optional();
export const table = z.custom<Table>(isTable).catch({});
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String).catch("");
export const texts = z.record(z.string(), text).catch({});
export const list = z.union([z.array(text), z.string().transform((one) => [one])]).catch([]);

export const stepSchema = z.object({
  id: text,
  if: template,
  name: template,
  uses: text,
  with: template,
  run: template,
  shell: template,
  env: template,
  "working-directory": template,
  "continue-on-error": template,
});
const steps = z.array(table.transform((step) => stepSchema.parse(step))).catch([]);
const defaults = z.object({ run: table }).catch({ run: {} });
const inputs = z.record(z.string(), table).catch({});

const jobSchema = z.object({
  if: template,
  name: template,
  needs: list,
  "runs-on": template,
  "continue-on-error": template,
  strategy: table,
  environment: template,
  container: template,
  services: template,
  env: template,
  defaults,
  outputs: template,
  steps,
  uses: text,
  with: template,
});

export const workflowSchema = z.object({
  name: text,
  on: z
    .union([
      z.custom<Table>(isTable),
      list.transform((names) => Object.fromEntries(names.map((name) => [name, {}]))),
    ])
    .catch({}),
  env: template,
  defaults,
  jobs: z
    .record(
      z.string(),
      table.transform((job) => jobSchema.parse(job)),
    )
    .catch({}),
});

export const actionSchema = z.object({
  inputs,
  runs: z.object({ using: text, steps }).catch({ using: "", steps: [] }),
});

export const callSchema = z.object({ inputs }).catch({ inputs: {} });

export type Workflow = z.output<typeof workflowSchema>;
export type Job = z.output<typeof jobSchema>;
export type WrittenStep = z.output<typeof stepSchema>;
