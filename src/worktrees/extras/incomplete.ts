import type { MissingPart } from "./contract.ts";

/** A checkout cannot be made whole. Nothing on disk has changed. */
export class IncompleteCheckoutError extends Error {
  constructor(readonly missing: MissingPart[]) {
    super(`The checkout lacks ${missing[0]?.path}: ${missing[0]?.why}`);
  }
}

/** Throws for every lack but those with one of the causes that can be borne. */
export function requireComplete(lacks: MissingPart[] = [], ...borne: MissingPart["cause"][]): void {
  const grave = lacks.filter(({ cause, transient: passing }) => passing === true || !borne.includes(cause));
  if (grave.length > 0) throw new IncompleteCheckoutError(grave);
}
