// Shows the view that the address names, or asks for the token.

import { request } from "./api.js";
import { audiences } from "./audiences.js";
import { fill, form, h, input } from "./dom.js";
import { health } from "./health.js";
import { live } from "./live.js";
import { review } from "./review.js";
import { topics } from "./topics.js";

const VIEWS = new Map(Object.entries({ live, topics, review, audiences, health }));
const main = document.querySelector("main");
let shown = new AbortController();

function show() {
  shown.abort();
  shown = new AbortController();
  const [asked, detail] = location.hash.slice(1).split("/");
  const name = VIEWS.has(asked) ? asked : "live";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.text} · Tagwell`;
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(main, VIEWS.get(name)(shown.signal, detail));
}

function logIn() {
  if (main.querySelector("[type=password]")) return;
  shown.abort();
  const token = input("Token", { type: "password", class: "grow", required: true });
  async function send() {
    await request("/login", { method: "POST", body: JSON.stringify({ token: token.value }) });
    show();
  }
  const hint = h("p", { class: "soft" }, "The token is TAGWELL_TOKEN of the server.");
  fill(main, h("section", {}, h("h2", {}, "Log in"), hint, form(send, "Log in", token)));
  token.focus();
}

addEventListener("hashchange", show);
addEventListener("logged-out", logIn);
show();
