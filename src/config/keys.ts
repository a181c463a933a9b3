import { z } from "zod";

/** The keys that a schema takes at a path. The data picks among the options of a discriminated union. */
export function keysAt(schema: z.core.$ZodType, data: unknown, path: PropertyKey[]): string[] {
  if (schema instanceof z.ZodPipe) return keysAt(schema.in, data, path);
  if (
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault
  ) {
    return keysAt(schema.unwrap(), data, path);
  }
  if (schema instanceof z.ZodUnion) {
    const tag = schema instanceof z.ZodDiscriminatedUnion ? schema.def.discriminator : undefined;
    const options = schema.options.filter((option) => tag === undefined || takes(option, tag, data));
    return [...new Set(options.flatMap((option) => keysAt(option, data, path)))];
  }

  const [step, ...rest] = path;
  if (step === undefined) return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const inner = schemaAt(schema, step);
  return inner ? keysAt(inner, valueAt(data, [step]), rest) : [];
}

export function valueAt(data: unknown, path: PropertyKey[]): unknown {
  return path.reduce<unknown>(
    (value, step) =>
      typeof value === "object" && value !== null && Object.hasOwn(value, step)
        ? Reflect.get(value, step)
        : undefined,
    data,
  );
}

function schemaAt(schema: z.core.$ZodType, step: PropertyKey): z.core.$ZodType | undefined {
  if (schema instanceof z.ZodObject) return schema.shape[String(step)];
  if (schema instanceof z.ZodRecord) return schema.valueType;
  if (schema instanceof z.ZodArray) return schema.element;
  return undefined;
}

function takes(option: z.core.$ZodType, tag: string, data: unknown): boolean {
  const field = schemaAt(option, tag);
  return field === undefined || z.safeParse(field, valueAt(data, [tag])).success;
}
