// Shows the view that the address names, or asks for the token.

import { currentAddress } from "./address.js";
import { request } from "./api.js";
import { button, chip, clearNotice, empty, fill, form, h, input, problem } from "./dom.js";
import { searchBox } from "./search.js";
import { VIEWS } from "./views.js";

const main = document.querySelector("main");
const corner = document.getElementById("session");
const search = searchBox();
const UNKNOWN = {
  title: "Not found",
  draw: () => h("section", { class: "wide" }, empty("Nothing has this address. ", h("a", { href: "#live" }, "Go to Live"))),
};
let shown = new AbortController();

function leave() {
  shown.abort();
  shown = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function show() {
  if (document.body.classList.contains("logged-out")) return;
  leave();
  const { view, parts } = currentAddress();
  const { title, draw, tab = view } = VIEWS.get(view) ?? UNKNOWN;
  document.title = `${title} · Tagwell`;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  search.follow();
  fill(main, draw(shown.signal, ...parts));
}

async function start() {
  const session = await request("/session");
  document.body.className = session.read_only ? "read-only" : "";
  fill(corner,
    session.read_only && chip("Read-only", "entity"),
    h("a", { href: "/api/docs" }, "API"),
    session.needs_login && button("Log out", logOut, { class: "link" }));
  show();
}

async function logOut() {
  await request("/logout", { method: "POST" });
  askForToken();
}

function askForToken() {
  if (document.body.classList.contains("logged-out")) return;
  leave();
  clearNotice();
  document.body.className = "logged-out";
  document.title = "Log in · Tagwell";
  fill(corner);
  const token = input("Token", { type: "password", autocomplete: "current-password", class: "grow", required: true });
  async function logIn() {
    await request("/login", { method: "POST", body: JSON.stringify({ token: token.value }) });
    clearNotice();
    await start();
  }
  fill(main, h("section", { class: "wide login" },
    h("h1", {}, "Log in"),
    empty("Enter the full or the read-only token. Whoever runs this Tagwell has them."),
    form(logIn, "Log in", token)));
  token.focus();
}

fill(document.getElementById("search"), search);
addEventListener("hashchange", () => {
  clearNotice();
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("redraw", show);
addEventListener("logged-out", askForToken);
start().catch((error) => error.status === 401 || fill(main, h("section", { class: "wide" }, problem(error.message))));
