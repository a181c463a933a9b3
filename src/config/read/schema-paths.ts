import { z } from "zod";

type Schema = z.core.$ZodType;

export function keysAt(schema: Schema, data: unknown, path: PropertyKey[]): string[] {
  const [step, ...rest] = path;
  const keys = unwrapOptions(schema, data).flatMap((option) => {
    if (step === undefined) return listKeys(option);
    const inner = schemaAt(option, step);
    return inner ? keysAt(inner, valueAt(data, [step]), rest) : [];
  });
  return [...new Set(keys)];
}

function listKeys(schema: Schema): string[] {
  if (schema instanceof z.ZodObject) return Object.keys(schema.shape);
  const keys = schema instanceof z.ZodRecord && schema.keyType;
  return keys instanceof z.ZodEnum ? keys.options.map(String) : [];
}

/**
 * The schema's alternatives, without wrappers such as `optional`. For a discriminated union, those that fit the data.
 */
export function unwrapOptions(schema: Schema, data: unknown): Schema[] {
  if (schema instanceof z.ZodPipe)
    return unwrapOptions(schema.in instanceof z.ZodTransform ? schema.out : schema.in, data);
  if (
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault
  ) {
    return unwrapOptions(schema.unwrap(), data);
  }
  if (!(schema instanceof z.ZodUnion)) return [schema];
  const tag = schema instanceof z.ZodDiscriminatedUnion ? schema.def.discriminator : undefined;
  return schema.options
    .filter((option) => tag === undefined || matchesTag(option, tag, data))
    .flatMap((option) => unwrapOptions(option, data));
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

export function schemaAt(schema: Schema, step: PropertyKey): Schema | undefined {
  if (schema instanceof z.ZodObject)
    return Object.hasOwn(schema.shape, step) ? schema.shape[String(step)] : undefined;
  if (schema instanceof z.ZodRecord) return schema.valueType;
  if (schema instanceof z.ZodArray) return schema.element;
  return undefined;
}

function matchesTag(option: Schema, tag: string, data: unknown): boolean {
  const field = schemaAt(option, tag);
  return field === undefined || z.safeParse(field, valueAt(data, [tag])).success;
}
