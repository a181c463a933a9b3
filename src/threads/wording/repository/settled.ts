import { describeSettled, type Settlement } from "../../../text/settled.ts";
import { shortCode } from "../format.ts";

/** A phrase that follows "conflicts in". */
export const formatSettled = (settlements: Settlement[]) =>
  describeSettled(settlements, (path) => shortCode(path, 200));
