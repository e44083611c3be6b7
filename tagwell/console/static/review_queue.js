// The values that a task is unsure of, with a few random tags to audit, and the answers to them.
//
// An action changes the rows at once, and is saved afterwards. An answered row stays in its place
// until the page is finished, so no key or click can land on a row that has moved.

import { address, parameter, recordLink, remember } from "./address.js";
import { get, post } from "./api.js";
import { button, chip, count, empty, fill, forWriters, form, h, isReadOnly, notify, number } from "./dom.js";
import { percent, row, showError, soft, table } from "./dom.js";
import { WAITING, sendCorrections, typedLabels } from "./labels.js";
import { pager } from "./lists.js";

const PAGE_SIZE = 20;
const CANDIDATES = 3;
const MAX_LIMIT = 1000;
// One row in this many is an audit.
const AUDIT_EVERY = 10;
const KEYS = [["j k", "move"], ["enter", "accept"], ["1–3", "choose"], ["0", "no label"],
  ["e", "type a label"], ["esc", "leave the box"], ["x", "select"], ["u", "undo"]];

export class Queue {
  items = [];
  cursor = null;
  // The batches of answered rows, the latest last.
  answered = [];
  // The read store lags a correction by a moment, so what was answered here is not offered again.
  settled = new Set();
  offset = Math.max(0, Number.parseInt(parameter("from")) || 0);
  onlyAudits = parameter("only") === "audits";
  refills = 0;

  constructor(task, labels, changed) {
    Object.assign(this, { task, labels, changed });
    const [box, suggestions] = labels.box(task.multi_label ? "Other labels, with | between them" : "Another label");
    this.box = box;
    this.list = h("div", { class: "review" });
    this.auditButton = button("Audit only", () => this.switchMode(), { "aria-pressed": String(this.onlyAudits) });
    this.element = h("div", { class: "queue" },
      forWriters(form(() => this.answerTyped(), "Correct", box, suggestions)),
      row(
        forWriters(
          button("Select all", () => this.selectAll()),
          button("Accept first candidate", () => this.choose(0)),
          button("No label", () => this.answer(this.chosen(), () => [])),
          button("Undo", () => this.undo())),
        this.auditButton),
      this.list,
      h("p", { class: "keys write" }, KEYS.map(([key, does]) => h("span", {}, h("kbd", {}, key), does))));
  }

  async refill() {
    const turn = ++this.refills;
    const task = this.task.name;
    const load = async (path, offset) => {
      const page = await get(path, { task, offset, limit: Math.min(MAX_LIMIT, PAGE_SIZE + this.settled.size) });
      const open = page.items.filter((x) => !this.settled.has(identity(x)));
      return { total: page.total - page.items.length + open.length, items: open.slice(0, PAGE_SIZE) };
    };
    // Audits are taken in order, so that they stay a random sample.
    const [unsure, sample] = await Promise.all([this.onlyAudits ? null : load("unsure", this.offset), load("audits", 0)]);
    if (unsure?.items.length === 0 && this.offset) return this.turnTo(0);
    const audits = sample.items.map((x) => ({ ...x, audit: true, records: 1 }));
    const items = unsure ? withAudits(unsure.items, audits) : audits;
    await this.addCandidates(items);
    if (turn !== this.refills) return;
    this.items = items;
    this.page = { shown: (unsure ?? sample).items.length, total: (unsure ?? sample).total };
    this.cursor = items[0];
    this.draw();
  }

  async addCandidates(items) {
    const texts = items.map((x) => x.text);
    const tried = texts.length && await post("try", { task: this.task.name, texts }).catch(showError);
    items.forEach((item, n) => {
      // An audit's first choice is its whole tag, which may have several labels.
      const tagged = item.audit ? [{ ids: item.labels }] : [];
      const others = (tried?.items[n].prediction?.candidates ?? [])
        .map((x) => ({ ids: [x.id], confidence: x.confidence }))
        .filter((x) => !(item.audit && sameLabels(x.ids, item.labels)));
      item.candidates = [...tagged, ...others].slice(0, CANDIDATES);
    });
  }

  turnTo(offset) {
    this.offset = Math.max(0, offset);
    if (this.element.isConnected) remember({ from: this.offset || null });
    return this.refill();
  }

  switchMode() {
    this.onlyAudits = !this.onlyAudits;
    this.auditButton.ariaPressed = String(this.onlyAudits);
    remember({ only: this.onlyAudits ? "audits" : null });
    return this.turnTo(0);
  }

  draw() {
    if (!this.items.length) {
      return fill(this.list, empty(this.onlyAudits
        ? `Nothing to audit: the live model of ${this.task.name} has accepted no other record.`
        : `Nothing to review: every record so far has a confident or a corrected tag for ${this.task.name}.`));
    }
    // The answered rows have left the queue, so only the open ones are stepped over.
    const turn = (by) => this.turnTo(this.offset + (by < 0 ? -PAGE_SIZE : this.open().filter((x) => !x.audit).length));
    const rows = table(["", "Value", "#Records", "Candidates", "Answer"], this.items.map((x) => this.cells(x)), "stacks");
    fill(this.list, rows, this.onlyAudits
      ? h("div", { class: "pager" }, soft(`The next ${number(this.page.shown)} of ${count(this.page.total, "sampled tag")}`))
      : pager({ ...this.page, offset: this.offset, noun: "value", turn }));
    rows.querySelectorAll("tbody tr").forEach((line, n) => {
      const item = this.items[n];
      item.line = line;
      line.onclick = (event) => event.target.closest("a, button, input") || item.state || this.moveTo(item);
    });
    this.update(this.items);
  }

  cells(item) {
    const choice = (x, n) => button(
      [h("kbd", {}, n + 1), this.labels.describe(x.ids), " ", soft(x.confidence === undefined ? "as tagged" : percent(x.confidence))],
      () => this.answer([item], () => x.ids));
    const value = item.key === null
      ? h("a", { href: address("live", [], { task: this.task.name, text: item.text }) }, item.text)
      : recordLink(this.task.stream, item.key, item.text.replace(/\n+/g, "\n"));
    item.checkbox = h("input", { type: "checkbox", class: "write", "aria-label": "Select" });
    item.buttons = item.candidates.map(choice);
    item.outcome = h("div", { class: "outcome" });
    return [
      item.checkbox,
      h("span", { class: "clamp" }, item.audit && chip("audit", "warn", "A random tag that the model was sure of. Is it right?"), value),
      number(item.records),
      // A fieldset, since each button enables itself again after its own action.
      item.buttons.length ? h("fieldset", {}, item.buttons) : soft("none"),
      item.outcome,
    ];
  }

  // A row's `state` is "saving", "saved" or "undoing", and it has none while it is open.
  update(items) {
    for (const item of items.filter((x) => x.line)) {
      const { state, line } = item;
      line.className = state ?? "";
      if (state) item.checkbox.checked = false;
      item.checkbox.disabled = Boolean(state);
      line.querySelector("fieldset")?.toggleAttribute("disabled", Boolean(state) || isReadOnly());
      fill(item.outcome, this.outcome(item));
    }
    for (const item of this.items) item.line.ariaCurrent = item === this.cursor ? "true" : null;
  }

  // The row itself shows a failure, since a later save's message replaces this one's.
  outcome(item) {
    if (!item.state) return item.failed && chip("Not saved", "failed");
    if (item.state !== "saved") return soft(item.state === "saving" ? "Saving…" : "Undoing…");
    return [chip(this.labels.describe(item.answer), "corrected"), button("Undo", () => this.undo([item]), { class: "link" })];
  }

  press(event) {
    const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea, dialog *");
    if (event.target === this.box && event.key === "Escape") this.box.blur();
    const activates = event.key === "Enter" && event.target.matches("button, a, summary");
    if (isTyping || activates || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key];
    const action = {
      Enter: () => this.choose(0),
      1: () => this.choose(0),
      2: () => this.choose(1),
      3: () => this.choose(2),
      0: () => this.answer(this.chosen(), () => []),
      e: () => this.box.focus(),
      x: () => this.toggle(),
      u: () => this.undo(),
    }[event.key];
    if (!step && !action) return;
    event.preventDefault();
    if (step) this.move(step);
    // A key that is held down would answer row after row.
    else if (!event.repeat && !isReadOnly()) action();
  }

  open() {
    return this.items.filter((x) => !x.state);
  }

  move(by) {
    const open = this.open();
    document.activeElement.blur();
    this.moveTo(open[open.indexOf(this.cursor) + by] ?? this.cursor);
  }

  moveTo(item) {
    this.cursor = item;
    this.update([]);
    item?.line.scrollIntoView({ block: "nearest" });
  }

  toggle() {
    if (this.cursor) this.cursor.checkbox.checked = !this.cursor.checkbox.checked;
    this.move(1);
  }

  // An audit is left out, since it counts only if it is looked at.
  selectAll() {
    const unsure = this.open().filter((x) => !x.audit);
    const selected = unsure.some((x) => !x.checkbox.checked);
    for (const item of unsure) item.checkbox.checked = selected;
  }

  // The selected rows, or else the current one.
  chosen() {
    const selected = this.open().filter((x) => x.checkbox.checked);
    return selected.length ? selected : this.open().filter((x) => x === this.cursor);
  }

  choose(n) {
    this.answer(this.chosen().filter((x) => x.candidates[n]), (x) => x.candidates[n].ids);
  }

  // The box keeps the focus, so that the next letters are never taken for shortcuts.
  answerTyped() {
    const labels = typedLabels(this.box.value).map(this.labels.resolve);
    const items = this.chosen();
    if (!labels.length || !items.length) return;
    const typed = this.box.value;
    this.box.value = "";
    this.answer(items, () => labels);
    // A refused label comes back to be mended, unless the person has gone on to another row.
    const next = this.cursor;
    items[0].saving.then(() => {
      const hasGoneOn = this.box.value || ![next, items[0]].includes(this.cursor);
      if (items[0].state || !items[0].failed || hasGoneOn) return;
      this.box.value = typed;
      this.box.select();
      if (items.length > 1) for (const item of items) item.checkbox.checked = true;
      this.moveTo(items[0]);
    });
  }

  answer(rows, labelsOf) {
    const items = rows.filter((x) => !x.state);
    if (!items.length) return;
    for (const item of items) {
      item.answer = labelsOf(item);
      item.subject = subjectOf(item);
      item.state = "saving";
      this.settled.add(identity(item));
    }
    this.answered.push(items);
    this.update(items);
    const later = this.items.slice(this.items.indexOf(items[0])).find((x) => !x.state);
    this.cursor = later ?? this.open()[0];
    // A click must not scroll another row under the pointer.
    if (this.list.querySelector("tbody:hover button:focus")) this.update([]);
    else this.moveTo(this.cursor);
    const saving = this.save(items).catch(showError);
    for (const item of items) item.saving = saving;
  }

  async save(items) {
    let applied;
    try {
      ({ applied } = await sendCorrections(this.task.name, items.map((x) => ({ ...x.subject, labels: x.answer }))));
    } catch (error) {
      this.reopen(items);
      throw new Error(`Not saved: ${describe(items)}. ${error.message}`);
    }
    for (const item of items) item.state = "saved";
    this.update(items);
    await this.sendVerdicts(items, (x) => x.answer);
    const records = count(items.reduce((sum, x) => sum + x.records, 0), "record");
    if (!applied) notify(`Sent the answer for ${describe(items)}. ${WAITING}`);
    else notify(items.every((x) => x.audit) ? `Audited ${describe(items)}.` : `Corrected ${describe(items)}, on ${records}.`);
    this.changed();
    if (this.items.every((x) => x.state === "saved")) await this.refill();
  }

  // Undoes the given rows, or else the latest answer. It does not wait, as a key must not.
  undo(rows = this.answered.at(-1)) {
    if (!rows) return notify("There is nothing to undo here. The history has earlier corrections.");
    this.forget(rows);
    this.withdraw(rows).catch(showError);
  }

  async withdraw(rows) {
    await Promise.all(rows.map((x) => x.saving));
    const items = rows.filter((x) => x.state === "saved");
    if (!items.length) return;
    for (const item of items) item.state = "undoing";
    this.update(items);
    // Two audits may have one text, whose other answer must then stand.
    const standing = (x) => this.answered.flat().findLast((y) => x.subject.text && y.subject.text === x.subject.text);
    let applied;
    try {
      const withdrawals = items.map((x) => ({ ...x.subject, labels: standing(x)?.answer ?? null }));
      ({ applied } = await sendCorrections(this.task.name, withdrawals));
    } catch (error) {
      for (const item of items) item.state = "saved";
      this.answered.push(items);
      this.update(items);
      throw new Error(`Not undone: ${describe(items)}. ${error.message}`);
    }
    await this.sendVerdicts(items, () => null).finally(() => this.reopen(items));
    this.moveTo(items[0]);
    notify(applied ? `Withdrew the answer for ${describe(items)}.` : `Sent the withdrawal. ${WAITING}`);
    this.changed();
  }

  async sendVerdicts(items, labelsOf) {
    for (const x of items.filter((item) => item.audit)) {
      await post("audits", { task: this.task.name, model: x.model, id: x.id, tagged: x.labels, labels: labelsOf(x), ...x.subject });
    }
  }

  forget(items) {
    this.answered = this.answered.map((batch) => batch.filter((x) => !items.includes(x))).filter((batch) => batch.length);
  }

  // Opens rows again. Those of an earlier page come back at the top of this one.
  reopen(items) {
    this.forget(items);
    this.refills += 1;
    for (const item of items) {
      item.failed = item.state === "saving";
      item.state = null;
      this.settled.delete(identity(item));
    }
    this.cursor ??= items[0];
    const absent = items.filter((x) => !this.items.includes(x));
    if (!absent.length) return this.update(items);
    this.items.unshift(...absent);
    const counted = absent.filter((x) => Boolean(x.audit) === this.onlyAudits).length;
    this.page = { shown: this.page.shown + counted, total: this.page.total + counted };
    this.draw();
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
function subjectOf(item) {
  const byKey = item.audit ? item.by_key || sameLabels(item.answer, item.labels) : item.key !== null;
  return byKey ? { key: item.key } : { text: item.text };
}

const describe = (items) => (items.length > 1 ? count(items.length, "value") : `“${items[0].text.slice(0, 50)}”`);
const sameLabels = (a, b) => a.length === b.length && a.every((id) => b.includes(id));
const identity = (item) => item.id ?? item.key ?? item.text.toLowerCase();
