import { ConfigError } from "../../text/errors.ts";
import { LINK_MINUTES, createOperatorLink } from "../../web/links.ts";
import { withRunningServer, NOT_SET_UP } from "../with-running-server.ts";

/** Standard output holds only the link, for a program that opens it. */
export function run(): Promise<void> {
  return withRunningServer(async ({ vault, registry }, { publicUrl }) => {
    const address = await registry.address();
    if (!address) throw new ConfigError(NOT_SET_UP);
    console.log((publicUrl ?? address) + (await createOperatorLink(vault)));
    console.error(`It signs one browser in as the operator, within ${LINK_MINUTES} minutes.`);
    if (publicUrl && publicUrl !== address)
      console.error(`If ${publicUrl} does not open, put ${address} in its place, on the server's machine.`);
  });
}
