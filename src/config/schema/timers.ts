import { section } from "./builders.ts";
import { duration } from "./units.ts";

const MIN_LEASE_MS = 1000;

export const timersSchema = section(
  "Timers of the job queue. Tests shorten them; the defaults suit production.",
  {
    lease: duration
      .refine((time) => time >= MIN_LEASE_MS, "a time of at least 1s")
      .prefault("10s")
      .describe("How long a worker may be silent before its jobs go to another. Keep it equal everywhere."),
    retry: duration.prefault("500ms").describe("The base of a failed job's back-off, which doubles each try"),
  },
);
