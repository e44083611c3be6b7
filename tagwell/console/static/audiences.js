// The segment builder, accounts and surges.

import { all, get, post, remove, url } from "./api.js";
import { button, chip, count, empty, figures, fill, form, h, input, link, notify } from "./dom.js";
import { number, panel, repeat, row, select, soft, table } from "./dom.js";
import { projection } from "./projection.js";

const HINTS = { like: "A phrase, or a page's URL", entity: "A name", account: "A name or a domain" };

export function audiences(signal) {
  const where = [];
  const names = all("taxonomy", { task: "topics" }).catch(() => [])
    .then((labels) => new Map(labels.map((x) => [x.id, x.name])));
  const total = panel(null, () => size(where));
  const list = panel("Its accounts", async () => accounts(where, await names));
  const saved = panel("Saved segments", (reload) => segments(reload, (name) => change([name])));
  const chips = row();

  async function change(conditions) {
    await get("visitors", { where: conditions, limit: 0 });
    where.splice(0, Infinity, ...conditions);
    const without = (x) => () => change(where.filter((other) => other !== x));
    fill(chips, where.map((x) => button(`${x} ×`, without(x), { "aria-pressed": "true", title: "Remove" })));
    await Promise.all([total.reload(), list.reload()]);
  }

  const name = input("Name of this segment", { required: true, class: "grow" });
  async function save() {
    const taken = (await all("segments")).some((x) => x.name === name.value);
    if (taken && !confirm(`Replace the segment “${name.value}”?`)) return;
    await post("segments", { name: name.value, where });
    notify(`Saved “${name.value}”.`);
    await saved.reload();
  }

  const builder = panel("Segment", async () => [
    await adder((condition) => change([...where, condition])),
    chips,
    total.firstChild,
    form(save, "Save", name),
  ]);
  // Drawing the count again would take the focus off its link.
  repeat(signal, 5, () => document.activeElement.matches("a.button") || total.reload());
  return [builder, saved, list, panel("Surges", surges), panel("Projection", projection, true)];
}

async function adder(add) {
  const tasks = (await all("tasks")).filter((x) => x.stream && (x.stream !== "pages" || x.name === "topics"));
  const field = select("Field", [...tasks.map((x) => x.name), ...Object.keys(HINTS)]);
  const relation = select("Relation", ["is", "is not", "is at least"]);
  const value = input("Value", { list: "values", class: "grow", required: true });
  const options = h("datalist", { id: "values" });
  field.onchange = async () => {
    value.placeholder = HINTS[field.value] ?? "Labels, with commas";
    const labels = field.value in HINTS ? [] : await all("taxonomy", { task: field.value });
    fill(options, labels.map((x) => h("option", { value: x.name })));
  };
  await field.onchange();
  async function submit() {
    const [sign, above] = [relation.value === "is not" ? "!=" : "=", relation.value === "is at least" ? "+" : ""];
    await add(`${field.value}${sign}${value.value.trim()}${above}`);
    value.value = "";
  }
  return form(submit, "Add", field, relation, value, options);
}

async function size(where) {
  const { total } = await get("visitors", { where, limit: 0 });
  const note = where.length ? "meet every condition" : total ? "with no condition" : "Send views to see some.";
  const download = h("a", { class: "button", href: url("visitors", { where, format: "csv" }) }, "Export CSV");
  return row(h("div", { class: "grow" }, figures(["Visitors", number(total), note])), total > 0 && download);
}

async function segments(reload, open) {
  const found = await all("segments");
  if (!found.length) return empty("None yet. Add conditions, and save them under a name.");
  async function discard(name) {
    if (confirm(`Delete the segment “${name}”?`)) await remove("segments", { name }).then(reload);
  }
  const written = (x) => `${x.field}${x.negated ? "!=" : "="}${x.values.join(", ")}`;
  const line = (x) => [
    [button(x.name, () => open(x.name), { class: "link" }), h("div", { class: "soft" }, x.conditions.map(written).join(" · "))],
    x.problem ?? number(x.visitors),
    button("Delete", () => discard(x.name)),
  ];
  return table(["Segment", "#Visitors", ""], found.map(line));
}

async function accounts(where, names) {
  const { items, total } = await get("accounts", { where, limit: 15 });
  if (!total) return empty("None. A visitor gets an account from a form with a company or a work e-mail.");
  const line = (x) => [x.name, number(x.people), x.topics.slice(0, 3).map((y) => chip(names.get(y.id) ?? y.id))];
  const download = h("a", { href: url("accounts", { where, format: "csv" }) }, `Export ${count(total, "account")}`);
  return [table(["Account", "#People", "Interests"], items.map(line)), h("p", {}, download)];
}

async function surges() {
  const { items } = await get("events", { stream: "events.surges" });
  if (!items.length) {
    return empty("None so far. A surge is several people of an account reading much more about a topic in 3 weeks than in the 12 before.");
  }
  items.sort((a, b) => b.at.localeCompare(a.at) || a.p_value - b.p_value);
  const evidence = (x) => h("details", {},
    h("summary", {}, `${count(x.reads, "read")} by ${x.people} people`),
    empty(`${number(x.expected)} expected, and ${x.reads_before} in the 12 weeks before.`),
    x.pages.map((page) => h("p", { class: "clamp" }, link(page))));
  const line = (x) => [[x.account.name, h("div", {}, soft(x.at.slice(0, 10)))], chip(x.topic_name), evidence(x)];
  return table(["Account", "Topic", "Evidence"], items.map(line));
}
