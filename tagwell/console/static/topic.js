// One topic or entity: its chart over time, its pages and its readers.

import { address, entityLink, parameter, remember, topicLink } from "./address.js";
import { get } from "./api.js";
import { weeklyChart } from "./charts.js";
import { card, count, empty, h, heading, number, opened, panel } from "./dom.js";
import { pageList, peopleList, topicList } from "./listings.js";
import { pagedList } from "./lists.js";
import { labelEditor } from "./taxonomy.js";

const PERIODS = new Map([["15", "15 weeks"], ["26", "6 months"], ["52", "1 year"]]);
// A profile drops its reads after 26 weeks, so earlier weeks would show a rise that never was.
const READS = { field: "reads", name: "Reads", maxWeeks: 26 };
const PUBLISHED = { field: "published", name: "New pages" };
const NO_READERS = "Nobody who allows marketing has read about this lately.";

const weeks = () => (PERIODS.has(parameter("weeks")) ? parameter("weeks") : "15");
const segmentButton = (where) => h("a", { class: "button", href: address("segment", [], { where }) }, "Open as a segment");

export const topic = (_signal, asked) => opened(() => get("topic", { topic: asked, weeks: weeks() }), (found) => {
  const parameters = { topic: found.id };
  const kind = ["Topic", found.path.map((x) => [" › ", topicLink(x.id, x.name)])];
  const children = panel("Topics below it", async () => {
    const list = await topicList({ name: "children", path: "topic/children", parameters });
    children.hidden = !list.total;
    return list;
  }, true);
  children.hidden = true;
  return [
    card(
      heading(kind, found.name, labelEditor("topics", found.id)),
      empty(found.description)),
    chart("topic", parameters, found, [READS, PUBLISHED]),
    children,
    panel("Pages", () => pageList({ path: "pages/search", parameters, nothing: "No page has this topic." })),
    panel("Entities in its newest pages", () => pagedList({
      name: "entities", path: "topic/entities", parameters, noun: "entity", plural: "entities", size: 10, kind: "",
      headings: ["Entity", "#Pages"], line: (x) => [entityLink(x), number(x.pages)],
      nothing: "None of its pages names a person, a company or a place.",
    })),
    panel("Readers", () => peopleList({
      path: "topic/readers", parameters, nothing: NO_READERS, actions: () => segmentButton(`topics=${found.id}`),
    }), true),
  ];
});

export function entity(_signal, id) {
  const parameters = { entity: id };
  const where = `entity=${id}`;
  const load = () => get("entity", { ...parameters, weeks: weeks() })
    .catch((error) => (error.status === 404 ? { name: parameter("name") ?? id, pages: 0 } : Promise.reject(error)));
  return opened(load, (found) => [
    card(
      heading("Entity", found.name, h("a", { class: "button", href: address("search", [], { q: found.name }) }, "Search for this name")),
      empty(found.pages ? `It is named in ${count(found.pages, "page")}.` : "No page is about it.")),
    found.pages > 0 && [
      chart("entity", parameters, found, [PUBLISHED]),
      panel("Pages", () => pageList({ path: "pages/search", parameters }), true),
      panel("Readers", () => peopleList({
        path: "segment/people", parameters: { where }, nothing: NO_READERS, actions: () => segmentButton(where),
      }), true),
    ],
  ]);
}

function chart(path, parameters, first, series) {
  const option = ([value, text]) => h("option", { value, selected: value === weeks() }, text);
  const period = h("select", { "aria-label": "Period" }, [...PERIODS].map(option));
  const section = panel("Over time", async () => {
    const isAtHand = first.series.length === Number(period.value);
    const found = isAtHand ? first : await get(path, { ...parameters, weeks: period.value });
    const one = (x) => h("div", {},
      weeklyChart(found.series.slice(-(x.maxWeeks ?? Infinity)), [x]),
      found.series.length > x.maxWeeks && empty(`${x.name} are kept for ${x.maxWeeks} weeks.`));
    // Each has its own scale, since pages are far fewer than their reads.
    return h("div", { class: "columns" }, series.map(one));
  }, true);
  period.onchange = () => {
    remember({ weeks: period.value });
    section.reload();
  };
  section.classList.add("with-period");
  section.append(period);
  return section;
}
