import type { Child } from "hono/jsx";
import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

const MAX_LENGTH = 20_000;
/** Most texts are one plain sentence, which needs no parser. */
const PLAIN = /^[A-Z][\w ,.:;'#()-]*$/;

const renderChildren = (node: Nodes): Child => ("children" in node ? node.children.map(render) : undefined);

function render(node: Nodes): Child {
  switch (node.type) {
    case "paragraph":
    case "heading":
      return <p>{renderChildren(node)}</p>;
    case "strong":
      return <strong>{renderChildren(node)}</strong>;
    case "inlineCode":
      return <code>{node.value}</code>;
    case "code":
      return <pre tabindex={0}>{node.value}</pre>;
    case "blockquote":
      return <blockquote>{renderChildren(node)}</blockquote>;
    case "list":
      return node.ordered ? <ol>{renderChildren(node)}</ol> : <ul>{renderChildren(node)}</ul>;
    case "listItem":
      return <li>{renderChildren(node)}</li>;
    case "break":
      return <br />;
    default:
      return "value" in node ? node.value : renderChildren(node);
  }
}

/** For Coppice's own wording, which quotes other people. Links, images and HTML become text. */
export function Markdown({ text }: { text: string }) {
  if (PLAIN.test(text) && !text.includes("_")) return <p>{text}</p>;
  return <>{render(fromMarkdown(text.slice(0, MAX_LENGTH)))}</>;
}
