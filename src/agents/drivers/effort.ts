import { formatList } from "../../text/words.ts";
import { failed } from "./outcomes.ts";

/** The harness or its model cannot take the `effort` of its entry. `offered` is left out if it is not known. */
export function refuseEffort(title: string, effort: string, model: string | undefined, offered?: string[]) {
  const others = offered?.length ? ` It offers ${formatList(offered.map((one) => `\`${one}\``))}.` : "";
  const what =
    offered?.length === 0 ? "has no setting for the effort" : `cannot take the effort \`${effort}\``;
  const fix = offered?.length === 0 ? "Remove" : "Change or remove";
  return failed(
    `${title} ${what}${model ? ` with the model \`${model}\`` : ""}.${others} ${fix} \`effort\` in its entry in server.yml, or pick another model.`,
  );
}
