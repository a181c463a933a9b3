import type { MissingPart } from "../contract.ts";

/** Submodules or LFS files are missing. Nothing on disk has changed. */
export class IncompleteCheckoutError extends Error {
  constructor(readonly missing: MissingPart[]) {
    super(`The checkout lacks ${missing[0]?.path}: ${missing[0]?.why}`);
  }
}
