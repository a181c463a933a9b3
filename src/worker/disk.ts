import { statfs } from "node:fs/promises";

const CHECK_INTERVAL_MS = 2000;

const formatBytes = (bytes: number) =>
  bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GB` : `${Math.floor(bytes / 2 ** 20)} MB`;

/** Reports when a worker's disk is too full for new work, and when it has room again. */
export class DiskWatch {
  /** Why the worker is paused. */
  shortage?: string;

  constructor(
    private readonly folder: string,
    private readonly minFreeBytes: number,
  ) {}

  /** Returns the function that stops it. */
  async start(onChange: (shortage: string | undefined) => void): Promise<() => void> {
    const check = async () => {
      const disk = await statfs(this.folder).catch(() => undefined);
      const isShort = disk !== undefined && disk.bavail * disk.bsize < this.minFreeBytes;
      if (!disk || isShort === (this.shortage !== undefined)) return;
      this.shortage = isShort
        ? `its disk has less than ${formatBytes(this.minFreeBytes)} free (limits.free-disk)`
        : undefined;
      onChange(this.shortage);
    };
    await check();
    const timer = setInterval(() => void check(), CHECK_INTERVAL_MS);
    return () => clearInterval(timer);
  }
}
