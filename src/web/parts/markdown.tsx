import type { Child } from "hono/jsx";
import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

const MAX_LENGTH = 20_000;
/** Most texts are one plain sentence, which needs no parser. */
const PLAIN = /^[A-Z][\w ,.:;'#()-]*$/;

function render(node: Nodes): Child {
  const children = "children" in node ? node.children.map(render) : undefined;
  switch (node.type) {
    case "paragraph":
    case "heading":
      return <p>{children}</p>;
    case "strong":
      return <strong>{children}</strong>;
    case "inlineCode":
      return <code>{node.value}</code>;
    case "code":
      return <pre tabindex={0}>{node.value}</pre>;
    case "blockquote":
      return <blockquote>{children}</blockquote>;
    case "list":
      return node.ordered ? <ol>{children}</ol> : <ul>{children}</ul>;
    case "listItem":
      return <li>{children}</li>;
    case "break":
      return <br />;
    default:
      return "value" in node ? node.value : children;
  }
}

/** For Coppice's own wording, which quotes other people. Links, images and HTML become text. */
export function Markdown({ text }: { text: string }) {
  if (PLAIN.test(text) && !text.includes("_")) return <p>{text}</p>;
  return <>{render(fromMarkdown(text.slice(0, MAX_LENGTH)))}</>;
}
