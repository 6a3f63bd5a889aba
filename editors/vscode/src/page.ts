// What the server's pages are made of, and what passes between the extension and a web view. docs/server.md describes the first.

export interface Place {
  uri?: string;
  line?: number;
}

export type Tone = "ok" | "info" | "warning" | "error";

export interface Part extends Place {
  text: string;
  style?: Tone | "code" | "faint" | "strong";
  rule?: string;
  fix?: string;
}

export interface Row {
  kind?: "problem" | "prose" | "example" | "command";
  tone?: Tone;
  parts: Part[];
  text?: string;
  rows: Row[];
  folded?: boolean;
}

export interface Section {
  heading: string;
  remark?: string;
  rows: Row[];
  filtered?: boolean;
}

export interface Page {
  title: string;
  subtitle: string;
  verdict?: { tone: Tone; text: string; reason: string };
  sections: Section[];
  line?: number;
  launch?: object;
}

/** A page to draw. A fresh one is about something else than the last, so folds and the search start again. */
export interface Drawing {
  page: Page;
  fresh: boolean;
  /** The file that the server could not read as a binary. */
  textUri?: string;
}

/** All that a web view can ask for. */
export type Wish =
  | { kind: "draw" }
  | { kind: "open"; place: Place }
  | { kind: "rule" | "fix" | "copy" | "filter" | "openAsText"; text: string };
