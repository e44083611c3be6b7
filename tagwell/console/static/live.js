// Events as they arrive, and a box to try any text.

import { all, get, post } from "./api.js";
import { chip, empty, figures, fill, form, h, input, number, panel, percent } from "./dom.js";
import { repeat, select, soft, table, when } from "./dom.js";

const KINDS = { pages: "page", "page-views": "view", registrations: "form", companies: "company" };
const RATE_SECONDS = 20;

export function live(signal) {
  const history = [];
  let latest = get("live");
  const rates = panel(null, async () => summary(await latest, history), true);
  const feed = panel("Latest events", async () => arrivals(await latest), true);
  repeat(signal, 1.5, () => {
    latest = get("live");
    return Promise.all([rates.reload(), feed.reload()]);
  });
  return [rates, panel("Try a text", tryBox, true), feed];
}

function summary({ streams, inferences }, history) {
  const now = performance.now() / 1000;
  history.push({ streams, now });
  while (history.length > 2 && history[0].now < now - RATE_SECONDS) history.shift();
  const [first] = history;
  const rate = (name) => (streams[name].written - first.streams[name].written) / (now - first.now);
  const waiting = Object.values(streams).reduce((sum, x) => sum + x.waiting, 0);
  const { run = 0, skipped = 0 } = inferences;
  return figures(
    ...Object.keys(KINDS).map((name) => [
      name[0].toUpperCase() + name.slice(1).replace("-", " "),
      number(streams[name].written),
      history.length > 1 ? `${number(rate(name))} a second` : "\u00a0",
    ]),
    ["Lag", number(waiting), "messages waiting"],
    ["Inferences saved", percent(run + skipped ? skipped / (run + skipped) : null),
      `${number(skipped)} of ${number(run + skipped)}`],
  );
}

function arrivals({ arrivals, collector_port }) {
  if (!arrivals.length) {
    const script = `${location.protocol}//${location.hostname}:${collector_port}/tagwell.js`;
    return [
      empty("Nothing has arrived yet. List your site in tagwell.yaml, and restart:"),
      h("pre", {}, "collector: {sites: [news.example]}"),
      empty("Then put this on its pages, with the collector's public address:"),
      h("pre", {}, `<script async src="${script}"></script>`),
      empty("Or send a file: tagwell send pages pages.csv"),
    ];
  }
  const line = (x) => [
    when(x.at),
    soft(KINDS[x.stream]),
    h("span", { class: "clamp" }, x.title),
    [
      x.tags.map((tag) => chip(tag.name ?? noLabel(tag), tag.decision, `${tag.task}: ${tag.decision}`)),
      x.stream !== "page-views" && x.entities.map((name) => chip(name, "entity")),
      x.stream !== "page-views" && !x.inferred && soft("no inference"),
    ],
  ];
  return table(["Time", "Kind", "Record", "Tags"], arrivals.map(line), "tall stacks");
}

const noLabel = ({ task, decision }) => `${task}: ${decision === "corrected" ? "none" : "unsure"}`;

async function tryBox() {
  const task = select("Task", (await all("tasks")).map((x) => x.name));
  const text = input("A headline, a job title, a company's description…", { class: "grow", required: true });
  const answer = h("div", { "aria-live": "polite" });
  async function ask() {
    const [labels, { items }] = await Promise.all([
      all("taxonomy", { task: task.value }),
      post("try", { task: task.value, texts: [text.value], entities: true }),
    ]);
    const [{ prediction, entities }] = items;
    if (!prediction) return fill(answer, empty("The model failed on this text."));
    const names = new Map(labels.map((x) => [x.id, x.name]));
    const { tag, candidates } = prediction;
    const likeliest = candidates.slice(0, 4).map((x) => `${names.get(x.id) ?? x.id} ${percent(x.confidence)}`);
    fill(
      answer,
      h("p", {},
        tag.labels.length ? tag.labels.map((x) => chip(x.name, tag.decision)) : chip("unsure", "abstained"),
        entities.map((x) => chip(x.name, "entity", x.type))),
      empty([...likeliest, `${tag.model}${tag.calibrated ? "" : ", not calibrated"}`].join(" · ")),
    );
  }
  return [form(ask, "Tag", task, text), answer];
}
