// Events as they arrive, and a box to try any text.

import { parameter, personLink, recordLink, remember } from "./address.js";
import { all, get, post } from "./api.js";
import { chip, empty, figures, fill, form, h, input, number, panel, percent, pollingPanel } from "./dom.js";
import { problem, repeat, select, soft, when } from "./dom.js";
import { loadLabels } from "./labels.js";
import { pagedList, slices } from "./lists.js";
import { describeCandidates, entityChip, labelChip, marked, tagCard } from "./tags.js";

const KINDS = { pages: "page", "page-views": "view", registrations: "form", companies: "company" };
const RATE_SECONDS = 20;
const POLL_SECONDS = 1.5;

export function live(signal) {
  const history = [];
  let latest = get("live");
  const rates = panel(null, async () => summary(await latest, history), true);
  repeat(signal, POLL_SECONDS, () => {
    latest = get("live");
    return rates.reload();
  });
  let shown;
  // The rows stand still under the pointer, so that a click opens the record that it was aimed at.
  async function load() {
    const { arrivals, collector_port, streams } = await latest;
    const isWaiting = Object.values(streams).some((x) => x.waiting);
    if (!shown || !feed.querySelector("tbody:hover, tbody:focus-within")) shown = { arrivals, collector_port, isWaiting };
    return shown;
  }
  const feed = pollingPanel("Latest events", { signal, seconds: POLL_SECONDS / 3, load, draw: arrivals, wide: true });
  feed.classList.add("feed");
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

function arrivals({ arrivals, collector_port, isWaiting }) {
  if (!arrivals.length && isWaiting) return empty("Records have arrived, and wait to be tagged. A first start prepares the models for a few minutes.");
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
  const title = (x) => (x.key ? recordLink(x.stream === "page-views" ? "pages" : x.stream, x.key, x.title) : x.title);
  const line = (x) => [
    when(x.at),
    x.visitor ? personLink(x.visitor, KINDS[x.stream], { class: "kind", title: "Open this person" }) : soft(KINDS[x.stream]),
    h("span", { class: "clamp" }, title(x)),
    [
      x.tags.map((tag) => (tag.id ? labelChip({ name: tag.task, stream: x.stream }, tag, tag.decision) : chip(noLabel(tag), tag.decision))),
      x.stream !== "page-views" && x.entities.map(entityChip),
      x.stream !== "page-views" && !x.inferred && soft("no inference"),
    ],
  ];
  const headings = ["Time", "Kind", "Record", "Tags"];
  return pagedList({ name: "events", load: slices(arrivals), headings, line, noun: "recent event", size: 24 });
}

const noLabel = ({ task, decision }) => `${task}: ${decision === "corrected" ? "none" : "unsure"}`;

async function tryBox() {
  const tasks = await all("tasks");
  const chosen = select("Task", tasks.map((x) => x.name));
  if (tasks.some((x) => x.name === parameter("task"))) chosen.value = parameter("task");
  const hint = "A headline, a job title, a company's description…";
  const typed = input(hint, { class: "grow", required: true, value: parameter("text") });
  const answer = h("div", { class: "tried", "aria-live": "polite" });

  async function ask(task, asked) {
    const [labels, { items }] = await Promise.all([
      loadLabels(task.name),
      post("try", { task: task.name, texts: [asked], entities: true }),
    ]);
    const [{ text, prediction, entities, corrected }] = items;
    if (!prediction) return fill(answer, problem("The model failed on this text."));
    const tag = corrected
      ? { decision: "corrected", labels: corrected.map((id) => ({ id, name: labels.name(id) })) }
      : prediction.tag;
    const spans = entities.flatMap((entity) => entity.spans.map(([start, end]) => ({ start, end, entity })));
    const likeliest = describeCandidates(prediction.candidates, labels);
    fill(answer,
      h("div", { class: "prose", dir: "auto" }, marked(text, spans)),
      tagCard({ task, text, correctedBy: "text" }, tag, { likeliest, changed: () => ask(task, asked) }));
  }
  const chosenTask = () => tasks.find((x) => x.name === chosen.value);
  function submit() {
    remember({ task: chosen.value, text: typed.value });
    return ask(chosenTask(), typed.value);
  }
  // The address keeps the line breaks of a template, which the box drops.
  if (typed.value) await ask(chosenTask(), parameter("text")).catch((error) => fill(answer, problem(error.message)));
  return [form(submit, "Tag", chosen, typed), answer];
}
