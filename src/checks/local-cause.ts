import { REPOSITORY_CONFIG_PATH } from "../config/schema/repository.ts";
import { adviseOnProgram } from "../config/schema/missing-program.ts";
import { findMissingProgram } from "./verdict.ts";

/** Why checks could not run at all. `why` is a clause, and `fix` a sentence. Neither holds a command. */
export interface Cause {
  why: string;
  fix: string;
}

/** Gives nothing where the repository's own code may be at fault. */
export function findCause(log: string, isSetup: boolean): Cause | undefined {
  const program = findMissingProgram(log);
  if (program) {
    return {
      why: `the program \`${program}\` was not found`,
      fix: adviseOnProgram(program, REPOSITORY_CONFIG_PATH),
    };
  }
  return isSetup
    ? {
        why: "`setup` failed",
        fix: `Its log says why. To replace it, set \`setup\` in ${REPOSITORY_CONFIG_PATH}.`,
      }
    : undefined;
}
