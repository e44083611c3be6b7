// Topics and entities: trends, a map, their pages, what to cover next, and discovery's proposals.

import { all, get } from "./api.js";
import { button, chip, empty, form, h, input, link, number, panel } from "./dom.js";
import { popup } from "./dialogs.js";
import { row, sparkline, table } from "./dom.js";
import { labelEditor, proposalsPanel } from "./taxonomy.js";

const [WIDTH, HEIGHT, MARGIN] = [560, 350, 26];
const NO_PAGES = "No page has a topic yet. Live says how to send some.";

export function topics(signal) {
  const loaded = all("topics");
  return [
    panel(null, searchBox, true),
    panel("Topics", async () => trends(await loaded)),
    panel("Map", async () => map(await loaded)),
    panel("What to cover next", demand),
    panel("Entities", entities),
    proposalsPanel(signal),
  ];
}

const opener = (text, action) => button(text, action, { class: "link" });
const pagesOf = (name, filter) => showPages(name, "pages/search", filter);

async function showPages(title, path, parameters) {
  const { items } = await get(path, { ...parameters, limit: 25 });
  const related = (x) => async () => {
    await showPages(`Related to: ${x.title ?? x.url}`, "pages/related", { url: x.url });
    dialog.close();
  };
  const line = (x) => [link(x.url, x.title), h("time", {}, x.published), button("Related", related(x))];
  const list = items.length ? table(["Page", "Published", ""], items.map(line)) : empty("No pages.");
  const dialog = popup(title, list, parameters.topic && row(labelEditor("topics", parameters.topic)));
}

function searchBox() {
  const phrase = input("Search pages by meaning", { type: "search", class: "grow", required: true });
  return form(() => pagesOf(phrase.value, { phrase: phrase.value }), "Search", phrase);
}

function trends(found) {
  if (!found.length) return empty(NO_PAGES);
  const line = (x) => [
    opener(x.name, () => pagesOf(x.name, { topic: x.id })),
    number(x.pages),
    number(x.reads.reduce((a, b) => a + b)),
    sparkline(x.reads),
  ];
  return table(["Topic", "#Pages", "#Reads", "15 weeks"], found.map(line));
}

function map(found) {
  const placed = found.filter((x) => x.place).sort((a, b) => b.pages - a.pages);
  if (!placed.length) return empty("The map appears once three topics have pages.");
  const [circles, labels, taken] = [[], [], []];
  for (const topic of placed) {
    const [cx, cy] = [WIDTH, HEIGHT].map((side, n) => MARGIN + topic.place[n] * (side - 2 * MARGIN));
    const r = 4 + 12 * Math.sqrt(topic.pages / placed[0].pages);
    const onclick = () => pagesOf(topic.name, { topic: topic.id });
    circles.push(h("circle", { cx, cy, r, onclick }, h("title", {}, topic.name)));
    const half = 3.2 * topic.name.length;
    const x = Math.min(Math.max(cx, half), WIDTH - half);
    if (taken.every((other) => Math.abs(other.cy - cy) > 13 || Math.abs(other.x - x) > other.half + half)) {
      taken.push({ x, cy, half });
      labels.push(h("text", { x, y: cy + 4, "text-anchor": "middle" }, topic.name));
    }
  }
  const attributes = { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Map of topics" };
  return [h("svg", attributes, circles, labels), empty("Near topics have pages that are alike. Size is pages.")];
}

async function demand() {
  const { items } = await get("pages/demand", { limit: 30 });
  if (!items.length) return empty("This needs views of pages that have topics.");
  const growth = (x) => (x == null ? "–" : x >= 1.5 ? chip(`${number(x)}×`) : `${number(x)}×`);
  const line = (x) => [x.name, number(x.reads), number(x.pages), number(x.reads_a_page), growth(x.growth)];
  return table(["Topic", "#Reads, 3 weeks", "#Pages", "#Reads a page", "#Growth"], items.map(line));
}

async function entities() {
  const { items } = await get("entities", { limit: 50 });
  if (!items.length) return empty("No page has named a person, a company or a place yet.");
  const line = (x) => [
    opener(x.name, () => pagesOf(x.name, { entity: x.id })),
    number(x.pages),
    sparkline(x.published),
  ];
  return table(["Entity", "#Pages", "15 weeks"], items.map(line));
}
