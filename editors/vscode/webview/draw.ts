// Draws a page inside its web view. Every string becomes a text node, so no name can become markup.
import type { Drawing, Page, Part, Row, Section, Wish } from "../src/page";

declare function acquireVsCodeApi(): { postMessage(wish: Wish): void };
const extension = acquireVsCodeApi();

const searchDelayMs = 200;
const copiedForMs = 1500;
const widestColumnPx = 340;
const toneMarks = { ok: "✓", info: "i", warning: "!", error: "✕" };

/** The folds that the user has opened or closed, which stay so when a build redraws the page. */
const chosenFolds = new Map<string, boolean>();
let drawn = "";

type Child = Node | string | false | undefined;

function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes: string, ...children: Child[]): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

function control(classes: string, text: string, wish: Wish): HTMLButtonElement {
  const button = element("button", classes, text);
  button.addEventListener("click", (event) => {
    event.preventDefault(); // a link in a fold's heading does not also close the fold
    extension.postMessage(wish);
  });
  return button;
}

function drawPart({ text, uri, line, rule, fix, ...part }: Part): HTMLElement {
  const style = part.style ?? "";
  if (fix !== undefined) {
    return control(`fix ${style}`, text, { kind: "fix", text: fix });
  }
  if (rule !== undefined) {
    return control("link rule", text, { kind: "rule", text: rule });
  }
  return uri === undefined ? element("span", style, text) : control(`link ${style}`, text, { kind: "open", place: { uri, line } });
}

function drawCommand(text: string): HTMLElement {
  const copy = control("copy", "Copy", { kind: "copy", text });
  copy.addEventListener("click", () => {
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), copiedForMs);
  });
  return element("div", "command", element("pre", "", text), copy);
}

function drawRow(row: Row, parentKey: string): HTMLElement {
  if (row.text !== undefined) {
    return row.kind === "command" ? drawCommand(row.text) : element("div", "command", element("pre", "", row.text));
  }
  const key = `${parentKey}\n${row.parts[0]?.text ?? ""}`;
  const classes = `row ${row.kind ?? ""} ${row.tone === undefined ? "" : `at-${row.tone}`}`;
  const parts = row.parts.flatMap((part) => [drawPart(part), " "]);
  const below = element("div", "below", ...row.rows.map((inner) => drawRow(inner, key)));
  if (row.rows.length === 0 || row.kind === "problem") {
    return element("div", classes, element("div", "line", ...parts), row.rows.length > 0 && below);
  }
  const heading = element("summary", "line", ...parts);
  const fold = element("details", classes, heading, below);
  fold.open = chosenFolds.get(key) ?? row.folded !== true;
  heading.addEventListener("click", (event) => {
    if (!event.defaultPrevented) {
      chosenFolds.set(key, !fold.open);
    }
  });
  return fold;
}

const search = element("input", "search");
search.type = "search";
search.placeholder = search.ariaLabel = "Search the symbols";
let searchTimer: number | undefined;
search.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => {
    extension.postMessage({ kind: "filter", text: search.value });
  }, searchDelayMs);
});

function drawSection({ heading, remark, rows, filtered }: Section): HTMLElement {
  return element("section", "",
    heading !== "" && element("h2", "", heading, remark !== undefined && element("span", "faint", remark)),
    filtered === true && search,
    ...rows.map((row) => drawRow(row, heading)));
}

function drawVerdict({ tone, text, reason }: NonNullable<Page["verdict"]>): HTMLElement {
  const mark = element("span", "mark", toneMarks[tone]);
  mark.ariaHidden = "true";
  return element("div", `verdict at-${tone}`, mark, element("div", "", element("strong", "", text), element("p", "", reason)));
}

/** Gives the first parts of neighbouring rows one width, so that what follows them forms a column. */
function alignColumns(): void {
  const groups = [...document.querySelectorAll("section, :not(.problem) > .below")].map((group) => {
    const cells = [...group.querySelectorAll<HTMLElement>(":scope > .row:not(.problem) > .line > :first-child:not(:only-child)")];
    const widths = cells.map((cell) => cell.getBoundingClientRect().width).filter((width) => width <= widestColumnPx);
    return { cells, width: Math.max(0, ...widths) };
  });
  for (const { cells, width } of groups) {
    for (const cell of cells) {
      cell.style.minWidth = `${String(Math.ceil(width))}px`;
    }
  }
}

function draw({ page, fresh, textUri }: Drawing): void {
  const content = JSON.stringify(page);
  if (fresh) {
    chosenFolds.clear();
    search.value = "";
    scrollTo(0, 0);
  } else if (content === drawn) {
    return; // drawing again would lose the selection
  }
  drawn = content;
  const wasSearching = document.activeElement === search;
  document.body.replaceChildren(element("main", "",
    element("h1", "", page.title, element("span", "faint", page.subtitle)),
    page.verdict && drawVerdict(page.verdict),
    textUri !== undefined && control("fix", "Open as text", { kind: "openAsText", text: textUri }),
    ...page.sections.map(drawSection)));
  alignColumns();
  if (wasSearching) {
    search.focus();
  }
}

addEventListener("message", (event: MessageEvent<Drawing>) => {
  draw(event.data);
});
extension.postMessage({ kind: "draw" });
