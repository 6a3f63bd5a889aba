// The server's commands, as docs/server.md describes them.
import type { Page, Part, Place } from "./page";

/** A command line of a terminal, and the folder that it was typed in. */
export interface Typed {
  command?: string;
  uri?: string;
}

/** An error's text, and how it came about as far as that is known. */
export interface Failure extends Typed {
  text: string;
  earlier?: Typed[];
}

export type PageRequest = { filter?: string } & (
  | ({ kind: "tree"; launch?: object } & Place)
  | ({ kind: "doctor" } & Place)
  | ({ kind: "explain" } & Failure)
  | { kind: "rule"; name: string }
);

export interface Cause extends Place {
  message: string;
  where: string;
  fix?: Part;
  safe: boolean;
  ofBuild: boolean;
}

export interface Commands {
  page: { argument: PageRequest; result: Page };
  applyFix: { argument: PageRequest & { fix: string }; result: { text: string; edited: Place[]; lineFeeds: boolean } };
  terminal: { argument: Failure; result: { causes: Cause[] } };
  findError: { argument: { text: string }; result: { text: string } };
  status: { argument: Place; result: { target: string; root: string; toolkit: string; files: number; busy: boolean } };
}
