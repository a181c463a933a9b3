import { ConfigError } from "../config/error.ts";
import { LINK_MINUTES, operatorLink } from "../web/links.ts";
import { beside } from "./beside.ts";

/** Standard output holds only the link, for a program that opens it. */
export function dashboard(): Promise<void> {
  return beside(async ({ vault, roster }, { publicUrl }) => {
    const address = publicUrl ?? (await roster.address());
    if (!address)
      throw new ConfigError(["Coppice is not set up yet. Open the link that `coppice start` printed."]);
    console.log(address + (await operatorLink(vault)));
    console.error(`It signs one browser in as the operator, within ${LINK_MINUTES} minutes.`);
  });
}
