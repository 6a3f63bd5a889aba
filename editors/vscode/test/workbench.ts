// Works VS Code in a browser as a user would.
import { join } from "node:path";
import { chromium, type Locator, type Page } from "playwright-core";

const screenshots = process.env.LDLENS_SCREENSHOTS;
const patienceMs = 90_000;
/** The limit on one try at something that is tried again. */
const attempt = { timeout: 10_000 };

/** What the system asks for, to make VS Code choose each theme. */
const themes = {
  contrast: { colorScheme: "dark", forcedColors: "active" },
  dark: { colorScheme: "dark", forcedColors: "none" },
  light: { colorScheme: "light", forcedColors: "none" },
} as const;

export class Workbench {
  constructor(readonly page: Page) {}

  /** Waits for something that no locator can express. */
  async until(holds: () => Promise<boolean>): Promise<void> {
    const deadline = Date.now() + patienceMs;
    while (!(await holds())) {
      if (Date.now() > deadline) {
        throw new Error(`it never held: ${holds.toString()}`);
      }
      await this.page.waitForTimeout(100);
    }
  }

  /** Repeats a gesture until it brings something up. VS Code drops one that comes while it redraws what the gesture aims at. */
  async repeat(gesture: () => Promise<void>, outcome: Locator): Promise<void> {
    await this.until(async () => {
      await gesture();
      return outcome.waitFor(attempt).then(() => true, () => false);
    });
  }

  /** Answers the list that a command has asked for, once that has taken the place of the list of commands. */
  async pick(question: string, text: string, row: string): Promise<void> {
    await this.page.locator(".quick-input-box").getByPlaceholder(question).fill(text);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: row }).first().click();
  }

  async quickPick(text: string, row: string): Promise<void> {
    const input = this.page.locator(".quick-input-box input");
    const found = this.page.locator(".quick-input-list .monaco-list-row", { hasText: row }).first();
    // A web view that takes the focus late would swallow a key, and closes the list.
    await this.until(async () => {
      if (!(await input.isVisible())) {
        await this.page.locator(".command-center-quick-pick").click();
      }
      return input.fill(text, attempt).then(() => found.click(attempt)).then(() => true, () => false);
    });
  }

  async command(title: string): Promise<void> {
    await this.quickPick(`>${title}`, title);
  }

  async open(name: string): Promise<void> {
    await this.quickPick(name, name);
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
  }

  /** Waits until a text takes keys, which is some time after its tab appears. */
  async awaitText(name: string): Promise<void> {
    await this.page.locator(`.editor-group-container.active .monaco-editor.focused[data-uri$="${name}"]`).waitFor();
  }

  async openText(name: string): Promise<void> {
    await this.open(name);
    await this.awaitText(name);
  }

  squiggle(): Locator {
    return this.page.locator(".squiggly-error").first();
  }

  async closeAll(): Promise<void> {
    await this.command("View: Close All Editor Groups");
    await this.page.locator(".tab").first().waitFor({ state: "detached" });
  }

  async goTo(place: string): Promise<void> {
    await this.quickPick(`:${place}`, `line ${place.split(":")[0] ?? ""}`);
  }

  async contextMenu(title: string): Promise<void> {
    await this.page.mouse.down({ button: "right" });
    await this.page.mouse.up({ button: "right" });
    // A menu ignores clicks in its first moments, but not keys.
    const hover = () => this.page.locator(".monaco-menu .action-item", { hasText: title }).hover();
    await this.repeat(hover, this.page.locator(".monaco-menu .action-item.focused", { hasText: title }));
    await this.page.keyboard.press("Enter");
  }

  explorerItem(name: string): Locator {
    return this.page.locator(".explorer-item").getByText(name, { exact: true });
  }

  /** Opens a folder in the Explorer, whose rows may still be moving as it reveals another file. */
  async expand(folder: string, child: string): Promise<void> {
    await this.until(async () => {
      await this.page.locator('.explorer-folders-view [aria-expanded="false"]', { hasText: folder }).first().click({ timeout: 1000 }).catch(() => undefined);
      return this.explorerItem(child).isVisible();
    });
  }

  problem(text: string): Locator {
    return this.page.locator(".markers-panel .monaco-list-row", { hasText: text }).first();
  }

  /** Returns the page in front, once it has a title. */
  view(title: string): Locator {
    const frame = this.page.locator("iframe.webview.ready:visible").last().contentFrame().frameLocator("#active-frame");
    return frame.locator("main", { has: frame.locator("h1", { hasText: title }) });
  }

  /** Opens a new terminal, in place of any that there is. */
  async openTerminal(): Promise<void> {
    if ((await this.page.locator(".xterm").count()) > 0) {
      await this.command("Terminal: Kill All Terminals");
      await this.page.locator(".xterm").first().waitFor({ state: "detached" });
    }
    await this.command("Terminal: Focus on Terminal View");
    await this.page.locator(".terminal-command-decoration").first().waitFor({ state: "attached" });
  }

  /** Types a command, and waits for shell integration to mark the next prompt. */
  async run(command: string): Promise<void> {
    const prompts = this.page.locator(".terminal-command-decoration");
    const before = await prompts.count();
    await this.page.locator(".terminal-wrapper.active .xterm-helper-textarea").focus();
    await this.page.keyboard.type(`${command}\n`);
    await this.until(async () => (await prompts.count()) > before);
  }

  terminalLine(text: string): Locator {
    return this.page.locator(".xterm-rows > div", { hasText: text }).last();
  }

  /** Returns a point on the error's words, which follow the program's name. */
  private async pointIn(text: string): Promise<[number, number]> {
    const box = await this.terminalLine(text).boundingBox();
    if (box === null) {
      throw new Error(`the line with ${text} is out of sight`);
    }
    return [box.x + 200, box.y + box.height / 2];
  }

  /** Jumps to a line. On a loaded computer, VS Code shows no link to a pointer that has just crossed other lines. */
  async pointAtTerminalLine(text: string): Promise<void> {
    await this.page.mouse.move(...(await this.pointIn(text)));
  }

  async followLink(): Promise<void> {
    await this.page.keyboard.down("Control");
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.page.keyboard.up("Control");
  }

  async selectTerminalLine(text: string): Promise<void> {
    const [x, y] = await this.pointIn(text);
    await this.page.mouse.click(x, y, { clickCount: 3 });
  }

  async photograph(name: string): Promise<void> {
    if (screenshots !== undefined) {
      for (const [theme, media] of Object.entries(themes)) {
        await this.page.emulateMedia(media);
        await this.page.waitForTimeout(2000);
        await this.page.screenshot({ path: join(screenshots, `${name}-${theme}.png`) });
      }
    }
  }
}

/** Opens a workbench and takes some steps in it. */
export async function drive(executablePath: string, address: string, steps: ((w: Workbench) => Promise<void>)[]): Promise<void> {
  const args = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
  const browser = await chromium.launch({ executablePath, args: args.split(" ") });
  const page = await browser.newPage({ viewport: { width: 1180, height: 640 }, permissions: ["clipboard-read", "clipboard-write"] });
  page.setDefaultTimeout(patienceMs);
  try {
    await page.goto(address);
    for (const step of steps) {
      const start = Date.now();
      await step(new Workbench(page));
      console.log(`ok: ${step.name} (${String(Date.now() - start)} ms)`);
    }
  } catch (error) {
    console.log(await page.locator("body").innerText());
    if (screenshots !== undefined) {
      await page.screenshot({ path: join(screenshots, "failure.png") });
    }
    throw error;
  } finally {
    await browser.close();
  }
}
