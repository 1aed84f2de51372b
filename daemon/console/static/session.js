// Asks for the page, and sends its forms, with the token.
//
// The token is in localStorage, which only this host and port can read. A cookie would go to every
// port. A browser cannot add a header when it follows a link, so it first gets entrance.html.
"use strict";

const KEY = "nidsd-token";
const KEPT_MS = 30 * 86_400_000;

function storedToken() {
  const { token, until } = JSON.parse(localStorage.getItem(KEY)) ?? {};
  if (until > Date.now()) return token;
  localStorage.removeItem(KEY);
}

function headersFor(token = storedToken()) {
  const zone = `${Intl.DateTimeFormat().resolvedOptions().timeZone} ${-new Date().getTimezoneOffset()}`;
  return { Authorization: `Bearer ${token}`, "Time-Zone": zone };
}

// It waits for the answer, so that the browser takes the page as its own: it then goes to the
// anchor, and restores the scroll position and the fields.
function pageFor(token) {
  if (!/^[\w-]+$/.test(token ?? "")) return null;
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  for (const header of Object.entries(headersFor(token))) request.setRequestHeader(...header);
  request.send();
  if (request.status === 401) return null;
  if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) return request.responseText;
  return Object.assign(document.createElement("p"), { textContent: request.responseText }).outerHTML;
}

// Any site can offer a token, so it replaces the stored one only if it is right.
function admit(token) {
  const page = pageFor(token);
  if (page) localStorage.setItem(KEY, JSON.stringify({ token, until: Date.now() + KEPT_MS }));
  return page;
}

function enter() {
  const address = new URL(location.href);
  const offered = address.searchParams.get("token");
  if (offered !== null) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  const page = admit(offered) ?? pageFor(storedToken());
  if (page) document.write(page, "<template>"); // which takes in the rest of entrance.html
}

function goTo(place) {
  const address = new URL(place, location.href);
  if (address.pathname + address.search !== location.pathname + location.search) return location.assign(address);
  history.replaceState(null, "", address); // going to an anchor of this page would not load it again
  location.reload();
}

function showRefusal(form, text) {
  document.getElementById("refusal")?.remove();
  const banner = document.createElement("p");
  form.before(Object.assign(banner, { id: "refusal", className: "banner bad", role: "alert", textContent: text }));
}

// These three return true if the browser is leaving the page.
async function send(form) {
  const headers = { ...headersFor(), Prefer: "return=minimal" };
  const answer = await fetch(form.action, { method: "POST", headers, body: new URLSearchParams(new FormData(form)) });
  if (!answer.ok) return showRefusal(form, await answer.text());
  form.reset();
  goTo(answer.headers.get("Location"));
  return true;
}

async function download(form) {
  const answer = await fetch(form.action, { headers: headersFor() });
  if (!answer.ok) return showRefusal(form, await answer.text());
  const href = URL.createObjectURL(await answer.blob());
  Object.assign(document.createElement("a"), { href, download: form.dataset.download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The page that was asked for opens, as it would not if the link itself were opened.
async function takeLink(form) {
  const token = form.elements.link.value.trim().split("token=").pop();
  if (!admit(token)) return showRefusal(form, "That is not this console's link.");
  location.reload();
  return true;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const act = form.id === "entrance" ? takeLink : form.dataset.download ? download : form.method === "post" && send;
  if (!act) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const isLeaving = await act(form).catch(() => showRefusal(form, "The console does not answer."));
  if (!isLeaving) form.ariaBusy = null;
});

// The second half of a double click may land on the next page, where another button has that place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

enter();
