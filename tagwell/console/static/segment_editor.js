// Edits a segment's conditions, counts its people, exports them and saves it.
// The conditions are in the address, so that they survive a reload and Back.

import { currentAddress, go, remember } from "./address.js";
import { all, get, post, url } from "./api.js";
import { confirmed } from "./dialogs.js";
import { button, chip, count, empty, figures, fill, forWriters, form, h, input, isReadOnly, notify } from "./dom.js";
import { clearNotice, number, problem, repeat, row, select } from "./dom.js";

const HINTS = {
  like: "A phrase, or a page's URL",
  entity: "A name",
  account: "A name or a domain",
  interaction: "A type, such as download",
  site: "A host",
  form: "A form's name",
};
const POLL_SECONDS = 5;

// The conditions of the address, or else those of the `saved` segment. `edited` marks an empty list.
export function conditionsOf(saved) {
  const { parameters } = currentAddress();
  return !saved || parameters.has("edited") ? parameters.getAll("where") : saved.where;
}

export const inWords = ({ field, negated, values, where }) =>
  (field ? `${field} ${negated ? "is not" : "is"} ${values.map((x) => x.name).join(", ")}` : where);

// `saved` is the segment if it has a name. `changed` is called after each change of the conditions.
export async function segmentEditor(signal, { saved, changed }) {
  const chips = h("div");
  const size = h("div");
  // It changes at once, so that a quick second click or Save acts on what the first click left.
  let where = conditionsOf(saved);
  let drawn;
  let latest = 0;

  async function load() {
    const turn = ++latest;
    const draft = await get("segment/draft", { where });
    if (turn !== latest) return;
    where = [...new Set(draft.conditions.map((x) => x.where))];
    if (drawn === JSON.stringify(draft)) return;
    drawn = JSON.stringify(draft);
    const remover = (x) => button(`${inWords(x)} ×`, () => change(where.filter((other) => other !== x.where)),
      { "aria-pressed": "true", title: "Remove" });
    const isUnsaved = saved && String(conditionsOf(saved)) !== String(saved.where);
    fill(chips,
      row(draft.conditions.map(remover), isUnsaved && chip("Not saved", "warn")),
      draft.conditions.map((x) => x.problem && problem(x.problem)));
    fill(size, draft.people !== null && summary(draft, where, isUnsaved ? null : saved?.name));
  }

  async function change(conditions) {
    if (signal.aborted) return;
    where = conditions;
    // Every list starts again at its first page.
    const cleared = Object.fromEntries([...currentAddress().parameters.keys()].map((name) => [name, null]));
    remember({ ...cleared, where, edited: saved && 1 });
    await Promise.all([load(), changed()]);
  }

  async function add(condition) {
    const { conditions: [added] } = await get("segment/draft", { where: condition });
    if (added.problem) throw new Error(added.problem);
    clearNotice();
    await change([...new Set([...where, added.where])]);
  }

  const name = input("Name of this segment", { required: true, class: "grow", value: saved?.name });
  const [adding] = await Promise.all([adder(add), load()]);
  repeat(signal, POLL_SECONDS, () => load().catch(() => {}));
  const saving = form(() => save(signal, name.value.trim(), where, saved), "Save", name);
  return [adding, chips, size, forWriters(saving)];
}

async function adder(add) {
  const tasks = (await all("tasks")).filter((x) => x.stream && (x.stream !== "pages" || x.name === "topics"));
  const isTask = (name) => tasks.some((x) => x.name === name);
  const field = select("Field", [...new Set([...tasks.map((x) => x.name), ...Object.keys(HINTS)])]);
  const relation = select("Relation", ["is", "is not", "is at least"]);
  const value = input("Value", { list: "values", class: "grow", required: true });
  const options = h("datalist", { id: "values" });
  field.onchange = async () => {
    const chosen = field.value;
    value.placeholder = isTask(chosen) ? "Labels, with commas" : HINTS[chosen];
    const labels = isTask(chosen) ? await all("taxonomy", { task: chosen }).catch(() => []) : [];
    if (chosen === field.value) fill(options, labels.map((x) => h("option", { value: x.name })));
  };
  await field.onchange();
  async function submit() {
    const sign = relation.value === "is not" ? "!=" : "=";
    const above = relation.value === "is at least" ? "+" : "";
    await add(`${field.value}${sign}${value.value.trim()}${above}`);
    value.value = "";
  }
  return form(submit, "Add", field, relation, value, options);
}

// The exports are called after `name`, which is that of a saved segment with just these conditions.
function summary({ people, address_field: addressField }, where, name) {
  const note = where.length ? "meet every condition, and allow marketing" : people ? "allow marketing" : "Send views to see some.";
  const href = url("visitors", { where, format: "csv", file: name });
  const canMail = addressField && !isReadOnly();
  return [
    row(h("div", { class: "grow" }, figures(["People", number(people), note])), people > 0 && [
      canMail && button("Export for a mailing", () => exportMailing(where, people, name), { title: "Each e-mail address once, with names and labels" }),
      h("a", { class: "button", href, title: "Every person, with all their ids" }, "Export CSV"),
    ]),
    people > 0 && !addressField && !isReadOnly() &&
      empty("The export has your own ids, but no e-mail addresses. To keep those, list email in the setting audience.contact_fields."),
  ];
}

// Most people are anonymous, so the file has far fewer rows than the segment's count.
async function exportMailing(where, people, name) {
  const { total } = await get("segment/mailing", { where, limit: 0 });
  if (!total) throw new Error("Nothing was exported, because nobody in this segment has an e-mail address that may be mailed.");
  const file = name && `${name} mailing`;
  h("a", { href: url("segment/mailing", { where, format: "csv", file }), download: true }).click();
  notify(`The file has ${count(total, "address", "addresses")}, from the segment's ${count(people, "person", "people")}.`);
}

async function save(signal, name, where, saved) {
  const isTaken = name !== saved?.name && (await all("segments")).some((x) => x.name === name);
  const details = h("p", {}, "A segment has that name already. Its conditions will be lost.");
  if (isTaken && !await confirmed({ title: `Replace “${name}”?`, details, verb: "Replace", danger: true })) return;
  await post("segments", { name, where, former_name: saved?.name });
  // After a rename, Back must not lead to the former name.
  if (!signal.aborted) go("segment", [name], {}, { replace: Boolean(saved) });
  notify(`Saved “${name}”.`);
}
