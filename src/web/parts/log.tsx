import { printable } from "../../text/printable.ts";

/** What a program printed, without the codes that were meant for a terminal. */
export const Log = ({ text }: { text: string }) => (
  <pre class="log" tabindex={0}>
    {printable(text).trimEnd()}
  </pre>
);
