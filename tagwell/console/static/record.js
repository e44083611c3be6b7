// One page, company or registration: its text with the entities marked, and its tags.

import { accountLink, personLink } from "./address.js";
import { all, get } from "./api.js";
import { empty, facts, h, heading, link, panel, pollingPanel, when } from "./dom.js";
import { loadLabels } from "./labels.js";
import { nearestPages } from "./listings.js";
import { candidatesOf, describeCandidates, entityChip, marked, tagCard } from "./tags.js";

const KINDS = { pages: "Page", companies: "Company", registrations: "Registration" };
const PROSE = ["text", "description", "message"];

export function record(signal, stream, key) {
  // The read store lags a correction by a moment, and a sweep may tag the record again.
  const load = () => get("record", { stream, key });
  const draw = async (details, reload) => {
    const { event } = details;
    const name = event.record.title || event.record.name || event.record.job_title || event.key;
    return [
      heading(KINDS[stream], name),
      h("div", { class: "record" },
        h("div", { class: "tags" }, await tags(details, reload)),
        h("div", {}, fields(details), entities(event), prose(event))),
    ];
  };
  return [
    pollingPanel(null, { signal, seconds: 1.5, load, draw, wide: true }),
    stream === "pages" && panel("Related pages", () => related(key), true),
  ];
}

// A page with no text, or one that has only just arrived, has no vector to compare.
const related = (url) => nearestPages({ name: "related", path: "pages/related", parameters: { url }, nothing: "None is known." })
  .catch((error) => (error.status === 404 ? empty("None is known.") : Promise.reject(error)));

async function tags({ event, tasks: inputs }, changed) {
  const tasks = (await all("tasks")).filter((x) => x.name in event.tags && x.name in inputs);
  if (!tasks.length) return empty("No task has tagged this record.");
  return Promise.all(tasks.map(async (task) => {
    const tag = event.tags[task.name];
    const { text, by_key: byKey, corrected_by: correctedBy } = inputs[task.name];
    const isUnsure = tag.decision === "parent" || tag.reason === "unsure";
    const likeliest = isUnsure &&
      describeCandidates(await candidatesOf(task.name, text).catch(() => []), await loadLabels(task.name));
    return tagCard({ task, text, key: event.key, byKey, correctedBy }, tag, { likeliest, changed });
  }));
}

function markedField(event, field) {
  const spans = event.entities.flatMap((entity) =>
    entity.mentions.filter((x) => x.field === field).map((x) => ({ ...x, entity })));
  return marked(event.record[field], spans);
}

function fields({ event, person, account }) {
  function value(field) {
    const given = event.record[field];
    if (typeof given !== "string") return plain(given);
    if (field === "url") return link(given);
    if (field === "visitor") return personLink(given);
    if (["at", "published_at", "updated_at"].includes(field)) return when(given);
    return markedField(event, field);
  }
  const names = Object.keys(event.record).filter((field) => !isProse(event, field));
  return facts(
    ...names.map((field) => [field, value(field)]),
    ["person", person && personLink(person, "Open this person")],
    ["account", event.account ? accountLink(event.account.id, event.account.name) : account && accountLink(account, event.record.name)],
    ["language", event.language],
    ["revision", String(event.rev)],
  );
}

function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null || typeof value !== "object") return String(value ?? "–");
  return Object.entries(value).map(([name, inner]) => `${name}: ${plain(inner)}`).join(" · ");
}

const isProse = (event, field) => PROSE.includes(field) && typeof event.record[field] === "string";

const entities = (event) => event.entities.length > 0 && [h("h3", {}, "Entities"), event.entities.map(entityChip)];

const prose = (event) => PROSE.filter((field) => isProse(event, field)).map((field) => [
  h("h3", {}, field[0].toUpperCase() + field.slice(1)),
  h("div", { class: "prose", dir: "auto" }, markedField(event, field)),
]);
