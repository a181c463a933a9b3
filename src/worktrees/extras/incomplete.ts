import type { Lack } from "./contract.ts";

/** A checkout cannot be made whole. Nothing on disk has changed. */
export class Incomplete extends Error {
  constructor(readonly lacks: Lack[]) {
    super(`The checkout lacks ${lacks[0]?.path}: ${lacks[0]?.why}`);
  }
}

/** Throws for every lack but those with one of the causes that can be borne. */
export function requireWhole(lacks: Lack[] = [], ...borne: Lack["cause"][]): void {
  const grave = lacks.filter(({ cause, passing }) => passing === true || !borne.includes(cause));
  if (grave.length > 0) throw new Incomplete(grave);
}
