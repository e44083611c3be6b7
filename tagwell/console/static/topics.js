// Topics and entities: trends, a map, their pages, what to cover next, and discovery's proposals.

import { all, get, post } from "./api.js";
import { button, chip, empty, form, h, input, link, notify, number, panel } from "./dom.js";
import { popup } from "./dialogs.js";
import { soft, sparkline, table } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [560, 350, 26];
const NO_PAGES = "No page has a topic yet. Live says how to send some.";

export function topics() {
  const loaded = all("topics");
  return [
    panel(null, searchBox, true),
    panel("Topics", async () => trends(await loaded)),
    panel("Map", async () => map(await loaded)),
    panel("What to cover next", demand),
    panel("Entities", entities),
    panel("Proposals from discovery", proposals, true),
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
  const dialog = popup(title, list, parameters.topic && editing(parameters.topic));
}

function editing(label) {
  const name = input("New name", { required: true, class: "grow" });
  const into = input("Topic to merge it into", { required: true, class: "grow" });
  const change = (path, fields) => async () => {
    notify("Changing the taxonomy…");
    notify((await post(path, { task: "topics", label, ...fields() })).message);
    dispatchEvent(new Event("hashchange"));
  };
  return [
    form(change("taxonomy/rename", () => ({ name: name.value })), "Rename", name),
    form(change("taxonomy/merge", () => ({ into: into.value })), "Merge", into),
  ];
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

async function proposals(reload) {
  const found = await all("proposals");
  if (!found.length) {
    return empty("None is open. Discovery runs each week, or now with: tagwell discover --out run1");
  }
  async function accept(chosen) {
    notify("Accepting. This takes a few seconds.");
    notify((await post("taxonomy/accept", { task: "topics", proposals: chosen.map((x) => x.id) })).message);
    await reload();
  }
  // A topic must be in the taxonomy before it can be renamed or merged.
  const acceptAnd = (x, title, path, field) => () => {
    const value = input(title, { class: "grow", required: true, value: field === "name" && x.name });
    async function send() {
      await accept([x]);
      notify((await post(path, { task: "topics", label: x.topic, [field]: value.value })).message);
      dialog.close();
    }
    const dialog = popup(x.name, form(send, "Accept", value));
  };
  const line = (x) => [
    [chip(x.kind), x.name, x.others.length > 0 && soft(` → ${x.others.join(", ")}`)],
    h("details", {}, h("summary", {}, `${number(x.records)} records`), x.examples.map((text) => empty(text))),
    [
      button("Accept", () => accept([x])),
      x.kind === "new" && button("Rename…", acceptAnd(x, "Its name", "taxonomy/rename", "name")),
      x.kind === "new" && button("Merge…", acceptAnd(x, "Topic to merge it into", "taxonomy/merge", "into")),
    ],
  ];
  const fresh = found.filter((x) => x.kind === "new");
  return [
    table(["Proposal", "Would move", ""], found.map(line), "stacks"),
    fresh.length > 1 && h("p", {}, button(`Accept all ${fresh.length} new topics`, () => accept(fresh))),
  ];
}
