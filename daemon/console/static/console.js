// Refreshes the page's data-live parts. Forms are outside them, so typing is never lost;
// one with data-shown only comes and goes.
"use strict";

const PAUSE_MS = 3000;
const PATIENCE_MS = 15000;

function warn(text) {
  const banner = document.getElementById("stale");
  banner.textContent = text && `This page is out of date. ${text}`;
  banner.hidden = !text;
}

function isSelected(part) {
  return !getSelection().isCollapsed && getSelection().containsNode(part, true);
}

function isInUse(part) {
  return isSelected(part) || part.matches(":active");
}

function update(part, fresh) {
  if (!fresh || fresh.innerHTML === part.innerHTML || isInUse(part)) return;
  const controls = () => [...part.querySelectorAll("a, button")];
  const focused = controls().find((one) => one === document.activeElement);
  const aim = (control) => control.href ?? control.form.action;
  part.replaceChildren(...fresh.childNodes);
  if (focused) controls().find((one) => aim(one) === aim(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  const headers = { ...globalThis.headersFor?.(), Refreshing: "1" }; // of session.js, unless a proxy adds the token
  const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const [shown, fresh] = [document, page].map((one) => one.querySelector("main"));
  if (!fresh) return warn(page.body.textContent);
  if (shown.dataset.kind === "problem") {
    if (!isInUse(shown)) shown.replaceWith(fresh);
  } else if (fresh.dataset.kind === "problem") {
    return warn([...fresh.querySelectorAll("h1, p")].map((one) => one.textContent).join(": "));
  }
  for (const part of document.querySelectorAll("[data-live]")) {
    update(part, page.getElementById(part.id));
  }
  for (const part of document.querySelectorAll("[data-shown]")) {
    part.hidden = page.getElementById(part.id)?.hidden ?? true;
  }
  document.title = page.title;
  warn("");
}

async function keepFresh(left) {
  if (!document.hidden) await refresh().catch(() => warn("The console does not answer."));
  if (left > 1) setTimeout(keepFresh, PAUSE_MS, left - 1);
}

document.addEventListener("selectionchange", () => {
  document.getElementById("paused").hidden = ![...document.querySelectorAll("[data-live]")].some(isSelected);
});

// A page of history is costly, so it refreshes only until the sensor has written the present hour.
if (document.querySelector("main").dataset.kind === "history") setTimeout(keepFresh, PAUSE_MS / 3, 3);
else setTimeout(keepFresh, PAUSE_MS, Infinity);
