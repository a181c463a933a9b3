import { statfs } from "node:fs/promises";

const LOOK_EVERY = 2000;

const amount = (bytes: number) =>
  bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GB` : `${Math.floor(bytes / 2 ** 20)} MB`;

/** Tells when a worker's disk has too little room for new work, and when it has enough again. */
export class DiskWatch {
  /** Why the worker is paused. */
  shortage?: string;

  constructor(
    private readonly folder: string,
    private readonly least: number,
  ) {}

  /** Gives the function that stops it. */
  async start(onChange: (shortage: string | undefined) => void): Promise<() => void> {
    const look = async () => {
      const disk = await statfs(this.folder).catch(() => undefined);
      const isShort = disk !== undefined && disk.bavail * disk.bsize < this.least;
      if (!disk || isShort === (this.shortage !== undefined)) return;
      this.shortage = isShort
        ? `its disk has less than ${amount(this.least)} free (limits.free-disk)`
        : undefined;
      onChange(this.shortage);
    };
    await look();
    const timer = setInterval(() => void look(), LOOK_EVERY);
    return () => clearInterval(timer);
  }
}
