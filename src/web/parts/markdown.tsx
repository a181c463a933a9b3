import type { Child } from "hono/jsx";
import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

const LONGEST = 20_000;
/** Most reasons are one plain sentence, which needs no parser. */
const PLAIN = /^[A-Z][\w ,.:;'#()-]*$/;

const inside = (node: Nodes): Child => ("children" in node ? node.children.map(render) : undefined);

function render(node: Nodes): Child {
  switch (node.type) {
    case "paragraph":
    case "heading":
      return <p>{inside(node)}</p>;
    case "strong":
      return <strong>{inside(node)}</strong>;
    case "inlineCode":
      return <code>{node.value}</code>;
    case "code":
      return <pre tabindex={0}>{node.value}</pre>;
    case "blockquote":
      return <blockquote>{inside(node)}</blockquote>;
    case "list":
      return node.ordered ? <ol>{inside(node)}</ol> : <ul>{inside(node)}</ul>;
    case "listItem":
      return <li>{inside(node)}</li>;
    case "break":
      return <br />;
    default:
      return "value" in node ? node.value : inside(node);
  }
}

/** For Coppice's own wording, which quotes other people. Links, images and HTML become text. */
export function Markdown({ text }: { text: string }) {
  if (PLAIN.test(text) && !text.includes("_")) return <p>{text}</p>;
  return <>{render(fromMarkdown(text.slice(0, LONGEST)))}</>;
}
