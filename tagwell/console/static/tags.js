// Shows a tag with its confidence and model, or why there is none, and lets a person correct it.

import { entityLink, peopleLink, topicLink } from "./address.js";
import { post } from "./api.js";
import { popup } from "./dialogs.js";
import { button, chip, empty, forWriters, form, h, notify, percent, row, soft } from "./dom.js";
import { WAITING, loadLabels, sendCorrections, typedLabels } from "./labels.js";

const MAX_TRIED_CHARACTERS = 20000;
const CANDIDATES = 5;
const REASONS = {
  empty: "It abstained, because there is nothing to read.",
  junk: "It abstained, because the text looks like junk or a placeholder.",
  language: "It abstained, because its model does not read this language.",
  unsure: "It abstained, because no label is likely enough to meet the task's precision target.",
};
const CORRECTED_BY = { key: "A person corrected this record.", text: "A person corrected every record with this text." };

// A topic opens its view, and a label of a form or a company opens the people who have it.
export function labelChip({ name: task, stream }, { id, name }, decision = "") {
  const attributes = { class: `chip ${decision}`, title: task };
  if (task === "topics") return topicLink(id, name, attributes);
  const isOfPeople = ["registrations", "companies"].includes(stream);
  return isOfPeople ? peopleLink(`${task}=${id}`, name, attributes) : h("span", attributes, name);
}

export const entityChip = (entity) => entityLink(entity, { class: "chip entity", title: entity.type });

export async function candidatesOf(task, text) {
  if (!text) return [];
  const { items } = await post("try", { task, texts: [[...text].slice(0, MAX_TRIED_CHARACTERS).join("")] });
  return items[0].prediction?.candidates.slice(0, CANDIDATES) ?? [];
}

// Returns a text with a <mark> around each span. Spans count code points, and may overlap.
export function marked(text, spans) {
  const characters = [...text];
  const parts = [];
  let done = 0;
  for (const { start, end, entity } of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start < done) continue;
    const mention = entityLink(entity, { title: entity.name }, characters.slice(start, end).join(""));
    parts.push(characters.slice(done, start).join(""), h("mark", { "data-type": entity.type }, mention));
    done = end;
  }
  return [parts, characters.slice(done).join("")];
}

// `subject` has the `task`, the `text` that it read, the record's `key` if there is one, `byKey` if
// only the key will do, and `correctedBy`. `changed` is called after a correction.
export function tagCard(subject, tag, { likeliest, changed }) {
  const isCorrected = tag.decision === "corrected";
  const label = (x) => h("span", { class: "scored" },
    labelChip(subject.task, x, tag.decision), !isCorrected && soft(percent(x.confidence)));
  async function withdraw() {
    const { applied } = await sendCorrections(subject.task.name, [{ ...target(subject, subject.correctedBy), labels: null }]);
    notify(applied ? "Withdrew the correction." : `Sent the withdrawal. ${WAITING}`);
    await changed();
  }
  return h("article", { class: "tag", "aria-label": subject.task.name },
    h("div", {},
      h("h3", {}, subject.task.name),
      tag.labels.length ? tag.labels.map(label) : chip(isCorrected ? "No label" : "Abstained", tag.decision),
      tag.decision === "abstained" && h("p", {}, REASONS[tag.reason ?? "unsure"]),
      tag.decision === "parent" && h("p", {}, "It is sure of this broader label, but of none below it."),
      isCorrected && h("p", {}, CORRECTED_BY[subject.correctedBy]),
      likeliest && empty(likeliest),
      !isCorrected && empty(`Model ${tag.model}${tag.calibrated ? "" : ", not calibrated"}`)),
    row(forWriters(
      button("Correct…", () => correct(subject, tag, changed)),
      isCorrected && button("Withdraw", withdraw))));
}

export const describeCandidates = (candidates, labels) => candidates.length > 0 &&
  `The model's likeliest: ${candidates.slice(0, 3).map((x) => `${labels.name(x.id)} ${percent(x.confidence)}`).join(", ")}`;

const target = ({ key, text }, scope) => (scope === "key" ? { key } : { text });

async function correct(subject, tag, changed) {
  const { task } = subject;
  // With the model server down, a label can still be typed.
  const [labels, candidates] = await Promise.all([loadLabels(task.name), candidatesOf(task.name, subject.text).catch(() => [])]);
  const given = tag.labels.map((x) => x.id);
  const confidences = new Map(candidates.map((x) => [x.id, x.confidence]));
  const choice = (name, type, value, checked, ...text) =>
    h("label", {}, h("input", { name, type, value, checked }), text);
  const offer = (id) => choice("label", task.multi_label ? "checkbox" : "radio", id, given.includes(id),
    labels.name(id), confidences.has(id) && soft(percent(confidences.get(id))));
  const [other, suggestions] = labels.box(task.multi_label ? "Other labels, with | between them" : "Another label");
  // A record's own correction wins over its text's, so only another of its own would show.
  const onlyKey = subject.key && (subject.byKey || subject.correctedBy === "key");
  const choices = h("fieldset", { class: "choices" },
    [...new Set([...given, ...confidences.keys()])].map(offer), row(other, suggestions));
  const scopes = subject.key && !onlyKey && h("fieldset", { class: "choices" }, h("legend", {}, "Apply it to"),
    choice("scope", "radio", "text", true, "Every record with this text"),
    choice("scope", "radio", "key", false, "This record only"));
  const checked = (name) => [...dialog.querySelectorAll(`[name=${name}]:checked`)].map((x) => x.value);
  if (!task.multi_label) {
    other.oninput = () => choices.querySelectorAll("[name=label]").forEach((x) => (x.checked = false));
    choices.onchange = (event) => event.target === other || (other.value = "");
  }

  async function save(ids) {
    const scope = onlyKey ? "key" : checked("scope")[0] ?? "text";
    const { applied } = await sendCorrections(task.name, [{ ...target(subject, scope), labels: ids }]);
    dialog.close();
    notify(applied ? `Corrected ${task.name}: ${labels.describe(ids)}.` : `Sent the correction. ${WAITING}`);
    await changed();
  }
  function saveChosen() {
    const ids = [...checked("label"), ...typedLabels(other.value)];
    if (!ids.length) throw new Error("Choose a label, or press “No label applies”.");
    return save(ids);
  }
  const dialog = popup(`Correct ${task.name}`,
    h("p", { class: "clamp soft" }, subject.text),
    form(saveChosen, "Save", choices, scopes, button("No label applies", () => save([]))));
}
