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

// It waits for the answer, so that the browser takes the page as its own: it then goes to the
// anchor, and restores the scroll position and the fields.
function pageFor(token) {
  if (!/^[\w-]+$/.test(token ?? "")) return null;
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.send();
  if (request.status === 401) return null;
  if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) return request.responseText;
  return Object.assign(document.createElement("p"), { textContent: request.responseText }).outerHTML;
}

function enter() {
  const address = new URL(location.href);
  const offered = address.searchParams.get("token");
  if (offered !== null) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  // Any site can offer a token, so it replaces the stored one only if it is right.
  let page = pageFor(offered);
  if (page) localStorage.setItem(KEY, JSON.stringify({ token: offered, until: Date.now() + KEPT_MS }));
  page ??= pageFor(storedToken());
  if (page) document.write(page, "<template>"); // which takes in the rest of entrance.html
}

function authorization() {
  return { Authorization: `Bearer ${storedToken()}` };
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

async function send(form) {
  const headers = { ...authorization(), Prefer: "return=minimal" };
  const answer = await fetch(form.action, { method: "POST", headers, body: new URLSearchParams(new FormData(form)) });
  if (!answer.ok) return showRefusal(form, await answer.text());
  form.reset();
  goTo(answer.headers.get("Location"));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form).catch(() => showRefusal(form, "The console does not answer."));
  form.ariaBusy = null;
});

enter();
