import { totalmem } from "node:os";
import { z } from "zod";
import { duration, size } from "./units.ts";

/** An agent with its tests takes about this much. */
const MEMORY_PER_RUN = 2 ** 30;

const count = z.int().min(1);
const command = z.array(z.string()).min(1);
const absolutePath = z.string().startsWith("/", "an absolute path");
const harnessExtras = {
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({}),
  mounts: z.array(absolutePath).default([]),
};

const harness = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("command"), command, ...harnessExtras }),
  z.strictObject({
    type: z.literal("claude"),
    command: command.default(["claude"]),
    model: z.string().min(1).optional(),
    ...harnessExtras,
  }),
]);

export const harnessName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]*$/, "a name of small letters, digits and dashes");

export const serverSchema = z.strictObject({
  concurrency: count.default(() => Math.max(1, Math.min(16, Math.floor(totalmem() / MEMORY_PER_RUN)))),
  github: z
    .strictObject({ "writes-per-minute": count.default(80), "writes-per-hour": count.default(500) })
    .prefault({}),
  sandbox: z.enum(["bubblewrap", "none"]).default("bubblewrap"),
  network: z
    .strictObject({
      allow: z
        .array(
          z
            .string()
            .regex(
              /^(\*\.)?[\w.-]+(:\d{1,5})?$/,
              "a host, such as example.com, *.example.com or example.com:8080",
            ),
        )
        .default([]),
    })
    .prefault({}),
  mounts: z.array(absolutePath).default([]),
  harnesses: z.record(harnessName, harness).default({}),
  limits: z
    .strictObject({
      run: duration.prefault("1h"),
      silence: duration.prefault("15m"),
      setup: duration.prefault("15m"),
      verify: duration.prefault("30m"),
      snapshot: duration.prefault("30s"),
      idle: duration.prefault("3d"),
      output: size.prefault("100MB"),
      cache: size.prefault("10GB"),
    })
    .prefault({}),
});

export type ServerConfig = z.output<typeof serverSchema>;
export type HarnessConfig = z.output<typeof harness>;
