import type { Child } from "hono/jsx";
import type { Nodes, Paragraph } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { cut } from "../../text/cut.ts";
import { readTable } from "../../text/markdown/table.ts";
import { Table } from "./basics.tsx";

const MAX_BYTES = 30_000;
/** Each cell is parsed by itself, so a larger table stays text. */
const MAX_CELLS = 500;
/** Most texts are one plain sentence, which needs no parser. */
const PLAIN = /^[A-Z][\w ,.:;'#()-]*$/;

interface Source {
  text: string;
  /** Coppice did not write it, so a `\|` in its code is no escape. */
  verbatim?: boolean;
}

function renderCell(cell: string): Child {
  const text = cell.trim().replaceAll("\\|", "|");
  const [first] = fromMarkdown(text).children;
  return first?.type === "paragraph"
    ? first.children.map((node) => render(node, { text, verbatim: true }))
    : text;
}

/** To CommonMark, GitHub's tables are paragraphs. */
function renderTable({ position }: Paragraph, { text }: Source): Child {
  const [head, ...rows] =
    readTable(text.slice(position?.start.offset, position?.end.offset).split("\n")) ?? [];
  if (!head || head.length + rows.flat().length > MAX_CELLS) return undefined;
  return (
    <Table name={head.map((cell) => cell.trim()).join(", ")} head={head.map(renderCell)}>
      {rows.map((cells) => (
        <tr>
          {cells.map((cell) => (
            <td class="wraps">{renderCell(cell)}</td>
          ))}
        </tr>
      ))}
    </Table>
  );
}

function render(node: Nodes, source: Source): Child {
  const children = "children" in node ? node.children.map((child) => render(child, source)) : undefined;
  switch (node.type) {
    case "paragraph":
      return renderTable(node, source) ?? <p>{children}</p>;
    case "heading":
      return (
        <p>
          <strong>{children}</strong>
        </p>
      );
    case "strong":
      return <strong>{children}</strong>;
    case "emphasis":
      return <em>{children}</em>;
    case "inlineCode":
      return <code>{source.verbatim ? node.value : node.value.replaceAll("\\|", "|")}</code>;
    case "code":
      return <pre tabindex={0}>{node.value}</pre>;
    case "blockquote":
      return <blockquote>{children}</blockquote>;
    case "list":
      return node.ordered ? <ol start={node.start ?? undefined}>{children}</ol> : <ul>{children}</ul>;
    case "listItem":
      return <li>{children}</li>;
    case "break":
      return <br />;
    case "html":
      return node.value === "<br>" ? <br /> : node.value;
    case "image":
      return node.alt;
    default:
      return "value" in node ? node.value : children;
  }
}

/** For Coppice's own wording, which quotes other people, or for an agent's (`verbatim`). Links, images and HTML become text. */
export function Markdown({ text: whole, verbatim }: Source) {
  if (PLAIN.test(whole) && !whole.includes("_")) return <p>{whole}</p>;
  const text = cut(whole, MAX_BYTES);
  return <>{render(fromMarkdown(text), { text, verbatim })}</>;
}
