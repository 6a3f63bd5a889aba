// Drives the installed extension in a copy of examples/macos, which also holds a project for this computer. The Go package e2e starts it.
import assert from "node:assert/strict";
import { copyFile, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { drive, type Workbench } from "./workbench";

const [executablePath = "", address = "", folder = ""] = process.argv.slice(2);
const inProject = (path: string) => join(folder, path);
const onDisk = (path: string) => readFile(inProject(path), "utf8");
const hostileName = "<img src=x>&amp;.dylib";

async function relink(from: string, to: string): Promise<void> {
  await copyFile(inProject(from), inProject(`${to}.new`));
  await rename(inProject(`${to}.new`), inProject(to));
}

async function squiggleHoverAndQuickFix(w: Workbench): Promise<void> {
  await w.expand("solver", "run.sh");
  await w.openText("run.sh");
  await w.squiggle().waitFor({ state: "attached" });
  await w.page.locator(".statusbar-item", { hasText: "ldlens: macOS 14.5 arm64" }).waitFor();
  await w.command("Problems: Focus on Problems View");
  // Only the rows in sight exist.
  await w.page.locator(".viewpane-filter input:visible").fill("run.sh");
  await w.problem("_mesh_refine").getByText("shadowed-library").click();
  await w.view("shadowed-library").locator(".prose", { hasText: "first usable" }).waitFor();
  await w.command("View: Close Editor");
  await w.command("View: Toggle Primary Side Bar Visibility");

  await w.goTo("5:10");
  await w.repeat(() => w.command("Show or Focus Hover"), w.page.locator(".monaco-hover:visible", { hasText: "/opt/mesh/lib" }));
  await w.page.keyboard.press("Escape");

  await w.goTo("5:30");
  await w.repeat(() => w.page.keyboard.press("Control+."), w.page.locator(".action-widget .monaco-list-row.focused", { hasText: "/opt/mesh/lib" }));
  await w.page.keyboard.press("Enter");
  await w.squiggle().waitFor({ state: "detached" });
  await w.page.keyboard.press("Control+S");
  await w.until(async () => (await onDisk("solver/run.sh")).includes("=/opt/mesh/lib:/opt/viewer/lib\n"));
  await w.page.locator(".tab.dirty").waitFor({ state: "detached" });
}

async function rebuild(w: Workbench): Promise<void> {
  const library = "opt/mesh/lib/libmesh.2.dylib";
  await w.problem("_mesh_refine").waitFor({ state: "detached" });
  await relink(library, "../good");
  await relink("opt/viewer/lib/libmesh.2.dylib", library);
  await w.problem("the last build of libmesh.2.dylib dropped").waitFor();
  await relink("../good", library);
  await w.problem("_mesh_refine").waitFor({ state: "detached" });
  await w.command("View: Toggle Panel Visibility");
}

async function lensFollowsTyping(w: Workbench): Promise<void> {
  await w.repeat(() => w.page.locator(".codelens-decoration a").first().click(), w.page.locator(".tab", { hasText: "ldlens Launch" }));
  const view = w.view("solve");
  await view.locator(".verdict strong", { hasText: "Loads" }).waitFor();
  await view.locator("button", { hasText: "solver/run.sh:7" }).click();
  await w.awaitText("run.sh");
  await w.goTo("6:1");
  await w.page.keyboard.insertText("\nexport DYLD_LIBRARY_PATH=/opt/viewer/lib");
  await view.locator(".verdict strong", { hasText: "Will fail" }).waitFor();
  await view.locator("button", { hasText: "solver/run.sh:8" }).first().waitFor();
  await w.command("File: Revert File");
  await view.locator(".verdict strong", { hasText: "Loads" }).waitFor();
  await w.closeAll();
}

async function repairsOnSave(w: Workbench): Promise<void> {
  await writeFile(inProject("solver/env.sh"), "export DYLD_LIBRARY_PATH = /opt/mesh/lib\r\n/solver/bin/solve\r\n");
  await w.openText("env.sh");
  await w.squiggle().waitFor({ state: "attached" });
  await w.page.keyboard.press("Control+S");
  await w.until(async () => (await onDisk("solver/env.sh")) === "export DYLD_LIBRARY_PATH=/opt/mesh/lib\n/solver/bin/solve\n");
  await w.squiggle().waitFor({ state: "detached" });
  await w.page.locator(".tab.dirty").waitFor({ state: "detached" });
}

async function namesStayText(w: Workbench): Promise<void> {
  await w.quickPick("amp;.dylib", hostileName);
  const view = w.view(hostileName);
  await view.locator(".line", { hasText: `tmp/${hostileName}` }).waitFor();
  assert.equal(await view.locator("img").count(), 0);
  await w.closeAll();
}

async function repairOnlyOnceTrusted(w: Workbench): Promise<void> {
  const view = w.view("report");
  await w.open("report");
  await view.getByText("install_name_tool").first().waitFor();
  await view.getByText("Trust this workspace").first().waitFor();
  assert.equal(await view.locator("button.fix").count(), 0);

  await w.command("Workspaces: Manage Workspace Trust");
  await w.page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust\s*(Ctrl.*)?$/ }).click();
  await w.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).waitFor({ state: "detached" });
  await w.page.locator(".monaco-modal-editor-block .codicon-close").first().click();
  await w.closeAll();
  await w.open("report");
  await view.locator("button.fix").first().click();
  await w.page.locator(".monaco-dialog-box .monaco-button", { hasText: "Repair" }).click();
  await view.locator(".line", { hasText: /libtable.dylib\s+solver\/lib\// }).waitFor();
  await view.locator(".verdict strong", { hasText: "Loads" }).waitFor();
  await w.closeAll();
}

async function explainAndDoctor(w: Workbench): Promise<void> {
  await w.command("ldlens: Restart the Server");
  await w.openText("crash.log");
  await w.command("Select All");
  await w.command("ldlens: Explain the Selected Error");
  await w.view("Explain").locator(".problem", { hasText: "libmesh.2.dylib" }).waitFor();
  await w.closeAll();
  for (let i = 0; i < 2; i++) {
    await w.command("ldlens: Doctor");
    await w.view("Doctor").locator("h1", { hasText: "macOS 14.5 arm64" }).waitFor();
  }
  assert.equal(await w.page.locator(".tab").count(), 1);
  await w.closeAll();
}

async function pageOfAProgram(w: Workbench): Promise<void> {
  await w.command("View: Show Explorer");
  await w.expand("native", "plot");
  await w.explorerItem("plot").dblclick();
  const program = w.view("plot");
  await program.locator(".verdict strong", { hasText: "Will fail" }).waitFor();
  await program.locator(".line", { hasText: /fails\s+native\/draw.sh:4/ }).waitFor();
  await w.page.locator(".statusbar-item", { hasText: "ldlens: Linux" }).waitFor();
  await w.page.waitForFunction("document.querySelectorAll('.tab').length === 1");
  await w.command("View: Toggle Primary Side Bar Visibility");
  await w.photograph("program");

  await w.quickPick("native/new/libgeo", "libgeo.so.2");
  const library = w.view("libgeo.so.2");
  await library.locator(".line", { hasText: /old\/libgeo.so.2\s+lacks geo_area/ }).waitFor();
  await library.locator(".search").fill("AREA");
  await library.getByText("1 matching").waitFor();
  await w.closeAll();
}

async function failureInTheTerminal(w: Workbench): Promise<void> {
  // A terminal remembers which links a line has, so each try has a new one.
  await w.repeat(async () => {
    await w.openTerminal();
    await w.run("cd native");
    await w.run("./draw.sh");
    const notice = w.page.locator(".notification-toast", { hasText: "native/draw.sh:3: plot will fail" });
    await notice.getByText("Go to Line").click();
    await w.awaitText("draw.sh");
    await w.page.locator(".statusbar-item", { hasText: "Ln 3," }).waitFor();
    await w.pointAtTerminalLine("undefined symbol");
  }, w.page.locator(".monaco-hover", { hasText: "Explain with ldlens" }));

  const explained = w.view("Explain");
  const guiltyLine = explained.locator("button", { hasText: "native/draw.sh:3" });
  await w.followLink();
  await guiltyLine.waitFor();
  await w.photograph("explain");
  await w.closeAll();

  await w.selectTerminalLine("undefined symbol");
  await w.contextMenu("Explain");
  await guiltyLine.waitFor();
  await w.closeAll();

  const offer = w.page.locator(".statusbar-item", { hasText: "Why did it fail?" });
  await offer.click();
  await explained.locator("button.fix").first().click();
  await w.until(async () => (await onDisk("native/draw.sh")).includes("=$here/new:$here/old\n"));
  await w.run("./draw.sh");
  await w.terminalLine("area 42").waitFor();
  await offer.waitFor({ state: "detached" });

  // This file sets its variable and then fails, without a word.
  await writeFile(inProject("native/use.sh"), 'export LD_LIBRARY_PATH=$PWD/old:$PWD/new\n[ -n "$VERBOSE" ] && echo set\n');
  await w.run("source use.sh");
  await w.run("./plot");
  await w.page.locator(".notification-toast", { hasText: "native/use.sh:1: plot will fail" }).waitFor();
  await w.command("Notifications: Clear All Notifications");
  await w.closeAll();
  await w.command("View: Toggle Panel Visibility");
}

async function unsavedPython(w: Workbench): Promise<void> {
  await w.openText("use.py");
  await w.goTo("1:1");
  await w.page.keyboard.insertText('import ctypes; ctypes.CDLL("./nwe/libgeo.so.2")');
  await w.page.locator(".squiggly-error, .squiggly-warning").first().waitFor({ state: "attached" });
  await w.command("View: Revert and Close Editor");
}

async function firstMinute(w: Workbench): Promise<void> {
  await w.command("File: New Untitled Text File");
  await w.awaitText("Untitled-1");
  await w.page.keyboard.insertText("export PATH = /solver/bin:$PATH");
  await w.command("Change Language Mode");
  await w.pick("Select Language Mode", "shellscript", "Shell Script");
  await w.squiggle().waitFor({ state: "attached" });
  await w.command("View: Revert and Close Editor");

  await writeFile(inProject(".vscode/settings.json"), '{\n"ldlens.severity": {\n"shadowed-library": "off", "no-such-rule": "off"\n}\n}\n');
  await w.openText("settings.json");
  await w.command("Problems: Focus on Problems View");
  await w.page.locator(".viewpane-filter input:visible").fill("not allowed");
  await w.problem("no-such-rule").waitFor();
  assert.equal(await w.problem("shadowed-library").count(), 0);
}

async function main(): Promise<void> {
  const planted = inProject(".vscode/planted");
  await mkdir(inProject(".vscode"));
  await writeFile(planted, '#!/bin/sh\n: >"$0.ran"\n', { mode: 0o755 });
  await writeFile(inProject(".vscode/settings.json"), JSON.stringify({ "ldlens.path": planted }));
  await writeFile(inProject("native/use.py"), "");
  await mkdir(inProject("tmp"));
  await writeFile(inProject("tmp/crash.log"), "dyld[1]: Library not loaded: @rpath/libmesh.2.dylib\n");
  await copyFile(inProject("solver/lib/libtable.dylib"), inProject(`tmp/${hostileName}`));

  await drive(executablePath, `${address}/?folder=${encodeURIComponent(folder)}`, [
    squiggleHoverAndQuickFix, rebuild, lensFollowsTyping, repairsOnSave, namesStayText, repairOnlyOnceTrusted,
    explainAndDoctor, pageOfAProgram, failureInTheTerminal, unsavedPython, firstMinute,
  ]);
  assert(!existsSync(`${planted}.ran`), "the workspace chose the server");
}

void main();
