// What the models are unsure of, a few random tags to audit, and the corrections that a person gives.

import { all, get, post } from "./api.js";
import { button, chip, count, empty, fill, form, h, input, notify, number, panel } from "./dom.js";
import { percent, row, soft, table } from "./dom.js";

const [SHOWN, CANDIDATES] = [25, 3];
// One row in this many is an audit.
const AUDIT_EVERY = 10;
const KEYS = [["j k", "move"], ["enter", "accept"], ["1–3", "choose"], ["0", "no label"],
  ["e", "other label"], ["x", "select"], ["u", "undo"]];

export function review(signal, asked) {
  return panel(null, async () => {
    const tasks = (await all("tasks")).filter((x) => x.stream);
    const busiest = tasks.toSorted((a, b) => b.unsure - a.unsure)[0];
    const task = tasks.find((x) => x.name === asked) ?? busiest;
    if (!task) return empty("No task has a stream.");
    const tab = (x) => button([x.name, " ", soft(number(x.unsure))],
      () => (location.hash = `review/${x.name}`), { "aria-pressed": String(x === task) });
    const queue = new Queue(task, await all("taxonomy", { task: task.name }));
    await queue.refill();
    addEventListener("keydown", (event) => queue.press(event), { signal });
    return [row(tasks.map(tab)), queue.element];
  }, true);
}

class Queue {
  items = [];
  at = 0;
  done = [];
  // The store lags a correction by a moment, so what was done here is not offered again.
  settled = new Set();
  onlyAudits = false;

  constructor(task, labels) {
    this.task = task;
    this.names = new Map(labels.map((x) => [x.id, x.name]));
    this.list = h("div", { class: "review" });
    const hint = task.multi_label ? "Other labels, with | between them" : "Another label";
    this.other = input(hint, { list: "labels", class: "grow", required: true });
    const options = h("datalist", { id: "labels" }, labels.map((x) => h("option", { value: x.id }, x.name)));
    const typed = () => this.correct(() => this.other.value.split("|").map((x) => x.trim()));
    this.precision = h("span", { class: "soft" });
    this.auditButton = button("Audit only", () => this.switchMode(), { "aria-pressed": "false" });
    this.element = h("div", {},
      form(typed, "Correct", this.other, options),
      row(
        button("Select all", () => this.selectAll()),
        button("Accept first candidate", () => this.choose(0)),
        button("No label", () => this.correct(() => [])),
        button("Undo", () => this.undo()),
        this.auditButton,
        this.precision,
      ),
      empty(KEYS.map(([key, does]) => [h("kbd", {}, key), `${does}\u2003`])),
      this.list);
  }

  async refill() {
    const limit = Math.min(1000, SHOWN + this.settled.size);
    const task = this.task.name;
    const open = async (path) =>
      (await get(path, { task, limit })).items.filter((x) => !this.settled.has(identity(x)));
    const [unsure, sample, precision] = await Promise.all([
      this.onlyAudits ? [] : open("unsure"), open("audits"), get("precision", { task }),
    ]);
    const audits = sample.map((x) => ({ ...x, audit: true, records: 1 }));
    this.items = (this.onlyAudits ? audits : withAudits(unsure, audits)).slice(0, SHOWN);
    this.showPrecision(precision);
    const texts = this.items.map((x) => x.text);
    const tried = await post("try", { task, texts }).catch((error) => notify(error.message));
    this.items.forEach((item, n) => {
      // An audit's first choice is its whole tag, which may have several labels.
      const tagged = item.audit ? [{ ids: item.labels }] : [];
      const others = (tried?.items[n].prediction?.candidates ?? [])
        .map((x) => ({ ids: [x.id], confidence: x.confidence }))
        .filter((x) => !(item.audit && sameLabels(x.ids, item.labels)));
      item.candidates = [...tagged, ...others].slice(0, CANDIDATES);
    });
    this.draw();
  }

  switchMode() {
    this.onlyAudits = !this.onlyAudits;
    this.auditButton.ariaPressed = String(this.onlyAudits);
    this.at = 0;
    // With the focus left on the button, Enter would press it again.
    return this.refill().then(() => this.list.closest("section").focus());
  }

  showPrecision(found) {
    fill(this.precision, !found?.records ? "No audits of the live model yet." : [
      `Live precision ${percent(found.precision)} `,
      `(95% interval: ${percent(found.low)} to ${percent(found.high)}), `,
      `from ${count(found.records, "audit")} of ${found.model}.`,
    ]);
  }

  draw() {
    this.at = Math.max(0, Math.min(this.at, this.items.length - 1));
    if (!this.items.length) {
      return fill(this.list, empty(this.onlyAudits
        ? `Nothing to audit: the live model of ${this.task.name} has accepted no other record.`
        : `Nothing to review: ${this.task.name} is sure of every record so far.`));
    }
    const choice = (item) => (x, n) => button(
      [h("kbd", {}, n + 1), x.ids.map((id) => this.names.get(id) ?? id).join(" | "), " ",
        soft(x.confidence === undefined ? "as tagged" : percent(x.confidence))],
      () => this.correct(() => x.ids, [item]));
    const line = (item) => [
      h("input", { type: "checkbox", "aria-label": "Select", checked: item.selected,
        onchange: (event) => (item.selected = event.target.checked) }),
      h("span", { class: "clamp", title: item.key },
        item.audit && chip("audit", "", "A random tag that the model was sure of. Is it right?"), item.text),
      number(item.records),
      item.candidates.length ? item.candidates.map(choice(item)) : soft("none"),
    ];
    fill(this.list, table(["", "Value", "#Records", "Candidates"], this.items.map(line), "tall stacks"));
    this.list.querySelectorAll("tbody tr").forEach((line, n) => {
      line.ariaCurrent = n === this.at ? "true" : null;
      line.onclick = (event) => event.target.closest("button, input") || this.move(n - this.at);
    });
  }

  press(event) {
    const typing = event.target.matches("input:not([type=checkbox])");
    if (typing && event.key === "Escape") event.target.blur();
    const activates = event.key === "Enter" && event.target.matches("button, a");
    if (typing || activates || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = {
      j: () => this.move(1),
      ArrowDown: () => this.move(1),
      k: () => this.move(-1),
      ArrowUp: () => this.move(-1),
      Enter: () => this.choose(0),
      1: () => this.choose(0),
      2: () => this.choose(1),
      3: () => this.choose(2),
      0: () => this.correct(() => []),
      e: () => this.other.focus(),
      x: () => this.toggle(),
      u: () => this.undo(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    // Keys wait their turn, so that fast typing never hits a row that is on its way out.
    if (event.key === "e") action();
    else this.pending = Promise.resolve(this.pending).then(action).catch((error) => notify(error.message));
  }

  move(by) {
    this.at += by;
    this.draw();
    document.activeElement.blur();
    this.list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  toggle() {
    if (this.items.length) this.items[this.at].selected = !this.items[this.at].selected;
    this.move(1);
  }

  // An audit is left out, since it counts only if it is looked at.
  selectAll() {
    const unsure = this.items.filter((x) => !x.audit);
    const selected = unsure.some((x) => !x.selected);
    for (const item of unsure) item.selected = selected;
    this.draw();
  }

  // The selected rows, or else the current one.
  chosen() {
    const selected = this.items.filter((x) => x.selected);
    return selected.length ? selected : this.items.slice(this.at, this.at + 1);
  }

  choose(n) {
    return this.correct((x) => x.candidates[n].ids, this.chosen().filter((x) => x.candidates[n]));
  }

  async correct(labelsOf, items = this.chosen()) {
    if (!items.length) return;
    for (const item of items) item.subject = subjectOf(item, labelsOf(item));
    await this.send(items, labelsOf);
    const what = items.length > 1 ? count(items.length, "value") : `“${items[0].text.slice(0, 50)}”`;
    const records = count(items.reduce((sum, x) => sum + x.records, 0), "record");
    notify(items.every((x) => x.audit) ? `Audited ${what}.` : `Corrected ${what}, on ${records}.`);
    this.done.push(items);
    for (const item of items) this.settled.add(identity(item));
    this.items = this.items.filter((x) => !items.includes(x));
    this.other.value = "";
    this.other.blur();
    await (this.items.length ? this.draw() : this.refill());
  }

  async undo() {
    const items = this.done.at(-1);
    if (!items) return notify("There is nothing to undo.");
    await this.send(items, () => null);
    this.done.pop();
    for (const item of items) this.settled.delete(identity(item));
    this.items.splice(this.at, 0, ...items);
    notify(`Withdrew ${count(items.length, "correction")}.`);
    this.draw();
  }

  // Null labels withdraw an answer.
  async send(items, labelsOf) {
    const task = this.task.name;
    const verdict = (x) => (labelsOf(x) ? { labels: labelsOf(x) } : { label: null });
    await post("labels", { labels: items.map((x) => ({ task, ...x.subject, ...verdict(x) })) });
    for (const x of items.filter((item) => item.audit)) {
      const audit = { task, model: x.model, id: x.id, tagged: x.labels, labels: labelsOf(x) };
      this.showPrecision(await post("audits", audit));
    }
  }
}

function withAudits(unsure, audits) {
  const rows = [...unsure];
  audits.forEach((audit, n) => {
    const place = AUDIT_EVERY * n + AUDIT_EVERY / 2;
    if (place <= rows.length) rows.splice(place, 0, audit);
  });
  return rows;
}

// A right tag is confirmed for its record alone. By its text, every frequent value would soon leave
// the accepted tags, and the audits would measure only the rare ones.
function subjectOf(item, labels) {
  const byKey = item.audit ? item.by_key || sameLabels(labels, item.labels) : item.key !== null;
  return byKey ? { key: item.key } : { text: item.text };
}

const sameLabels = (a, b) => a.length === b.length && a.every((id) => b.includes(id));
const identity = (item) => item.id ?? item.key ?? item.text.toLowerCase();
