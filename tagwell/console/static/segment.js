// One segment, saved or not: its conditions, who its people are, and its accounts.

import { go, peopleLink } from "./address.js";
import { all, get, remove } from "./api.js";
import { shareBar } from "./charts.js";
import { confirmed } from "./dialogs.js";
import { button, empty, forWriters, h, heading, notify, number, opened, panel, percent, soft } from "./dom.js";
import { accountList, peopleList } from "./listings.js";
import { pagedList } from "./lists.js";
import { projection } from "./projection.js";
import { conditionsOf, segmentEditor } from "./segment_editor.js";

const FIRST_TASKS = ["seniority", "country", "sector"];

export function segment(signal, name) {
  const load = () => Promise.all([name && get("segment", { name }), all("tasks")]);
  return opened(load, ([saved, tasks]) => {
    const where = () => conditionsOf(saved);
    const breakdowns = breakdownTasks(tasks).map((by) => panel(`By ${by}`, () => breakdown(by, where())));
    const people = panel("People", () => peopleList({
      path: "segment/people", parameters: { where: where() }, nothing: "Nobody who allows marketing meets these conditions.",
    }), true);
    const accounts = panel("Accounts", () => accountList(where()), true);
    const changed = () => Promise.all([...breakdowns, people, accounts].map((x) => x.reload()));
    const top = heading("Segment", saved?.name ?? "Not saved yet", saved && forWriters(button("Delete…", () => discard(signal, saved.name))));
    return [
      panel(null, async () => [top, await segmentEditor(signal, { saved, changed })], true),
      breakdowns.length > 0 && h("div", { class: "wide thirds" }, breakdowns),
      people,
      accounts,
      saved && panel("Project it onto another audience", () => projection(`segment=${saved.name}`), true),
    ];
  });
}

// The starter's three tasks, and in place of one that was removed, another task on forms or companies.
function breakdownTasks(tasks) {
  const names = tasks.filter((x) => ["registrations", "companies"].includes(x.stream)).map((x) => x.name);
  return [...new Set([...FIRST_TASKS.filter((x) => names.includes(x)), ...names])].slice(0, FIRST_TASKS.length);
}

const breakdown = (by, where) => pagedList({
  name: `by-${by}`, path: "segment/breakdown", parameters: { by, where }, noun: "group", size: 6, kind: "shares",
  headings: ["Label", "", "#People"],
  line: (x) => [
    x.id ? peopleLink([...where, `${by}=${x.id}`], x.name) : soft(x.name),
    shareBar(x.share),
    [number(x.people), " ", soft(percent(x.share))],
  ],
  nothing: "Nobody is in it.",
});

async function discard(signal, name) {
  const details = empty("Its people are kept. No more events are sent when they enter or leave it.");
  if (!await confirmed({ title: `Delete “${name}”?`, details, verb: "Delete", danger: true })) return;
  await remove("segments", { name });
  if (!signal.aborted) go("audiences", [], {}, { replace: true });
  notify(`Deleted “${name}”.`);
}
