import { z } from "zod";

export const FORMAT = 2;

const versionedSchema = z.looseObject({ format: z.number() });

/** Reads a stored document. One of format 1 is changed in place first, and the schema gives new fields their defaults. */
export function createDocumentParser<Document>(
  schema: z.ZodType<Document>,
  fromFormat1: (stored: Record<string, unknown>) => void,
) {
  return (json: string) => {
    const stored = versionedSchema.parse(JSON.parse(json));
    if (stored.format > FORMAT) {
      throw new Error(
        `This data has format ${stored.format}, and this Coppice reads up to ${FORMAT}. Upgrade Coppice; nothing was changed.`,
      );
    }
    if (stored.format === 1) fromFormat1(stored);
    return schema.parse({ ...stored, format: FORMAT });
  };
}
