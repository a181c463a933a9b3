import { totalmem } from "node:os";
import { z } from "zod";
import { signingSchema } from "./conventions.ts";
import { absolutePath, harnessName, harnessSchema, host, mcpServerSchema, priceSchema } from "./harnesses.ts";
import { duration, size } from "./units.ts";

/** An agent with its tests takes about this much. */
const MEMORY_PER_RUN = 2 ** 30;

const count = z.int().min(1);

export const serverSchema = z.strictObject({
  concurrency: count.default(() => Math.max(1, Math.min(16, Math.floor(totalmem() / MEMORY_PER_RUN)))),
  github: z
    .strictObject({ "writes-per-minute": count.default(80), "writes-per-hour": count.default(500) })
    .prefault({}),
  sandbox: z.enum(["bubblewrap", "none"]).default("bubblewrap"),
  network: z.strictObject({ allow: z.array(host).default([]) }).prefault({}),
  mounts: z.array(absolutePath).default([]),
  harnesses: z.record(harnessName, harnessSchema).default({}),
  mcp: z
    .record(
      z
        .string()
        .regex(/^(?!coppice$)[a-z\d][\w-]*$/i, "a name of letters, digits and dashes, other than coppice"),
      mcpServerSchema,
    )
    .default({}),
  signing: signingSchema.optional(),
  prices: z.record(z.string().min(1), priceSchema).default({}),
  limits: z
    .strictObject({
      run: duration.prefault("1h"),
      silence: duration.prefault("15m"),
      setup: duration.prefault("15m"),
      verify: duration.prefault("30m"),
      snapshot: duration.prefault("30s"),
      idle: duration.prefault("3d"),
      approval: duration.prefault("10m"),
      requests: count.default(4),
      output: size.prefault("100MB"),
      cache: size.prefault("10GB"),
      lfs: size.prefault("2GB"),
      "lfs-cache": size.prefault("10GB"),
    })
    .prefault({}),
});

export type ServerConfig = z.output<typeof serverSchema>;
