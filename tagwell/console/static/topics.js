// Topics and entities: trends, a map, what to cover next, and discovery's proposals.

import { address, topicLink } from "./address.js";
import { all } from "./api.js";
import { chip, empty, h, number, panel } from "./dom.js";
import { entityList, topicList } from "./listings.js";
import { pagedList, slices } from "./lists.js";
import { proposalsPanel } from "./taxonomy.js";

// On a phone a wide map would shrink until its names could not be read.
const WIDTH = Math.min(480, innerWidth - 50);
const HEIGHT = 380;
const MARGIN = 26;
const NO_PAGES = "No page has a topic yet. Live says how to send some.";

export function topics(signal) {
  const loaded = all("topics");
  return [
    panel("Topics", async () => topicList({ load: slices(await loaded), nothing: NO_PAGES })),
    panel("Map", async () => map(await loaded)),
    panel("What to cover next", demand),
    panel("Entities", () => entityList({ path: "entities", nothing: "No page has named a person, a company or a place yet." })),
    proposalsPanel(signal),
  ];
}

function map(found) {
  const placed = found.filter((x) => x.place).sort((a, b) => b.pages - a.pages);
  if (!placed.length) return empty("The map appears once three topics have pages.");
  const [circles, labels, taken] = [[], [], []];
  for (const topic of placed) {
    const [cx, cy] = [WIDTH, HEIGHT].map((side, n) => MARGIN + topic.place[n] * (side - 2 * MARGIN));
    const r = 4 + 12 * Math.sqrt(topic.pages / placed[0].pages);
    const linked = (shape) => h("svg:a", { href: address("topic", [topic.id]), tabindex: -1 }, shape);
    circles.push(linked(h("circle", { cx, cy, r }, h("title", {}, topic.name))));
    const half = 3.4 * topic.name.length;
    const x = Math.min(Math.max(cx, half), WIDTH - half);
    if (taken.every((other) => Math.abs(other.cy - cy) > 13 || Math.abs(other.x - x) > other.half + half)) {
      taken.push({ x, cy, half });
      labels.push(linked(h("text", { x, y: cy + 4, "text-anchor": "middle" }, topic.name)));
    }
  }
  const attributes = { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Map of topics" };
  return [h("svg", attributes, circles, labels), empty("Near topics have pages that are alike. Size is pages.")];
}

function demand() {
  const growth = (x) => (x == null ? "–" : x >= 1.5 ? chip(`${number(x)}×`) : `${number(x)}×`);
  return pagedList({
    name: "demand", path: "pages/demand", noun: "topic", size: 10,
    headings: ["Topic", "#Reads, 3 weeks", "#Pages", "#Reads a page", "#Growth"],
    line: (x) => [topicLink(x.topic, x.name), number(x.reads), number(x.pages), number(x.reads_a_page), growth(x.growth)],
    nothing: "This needs views of pages that have topics.",
  });
}
