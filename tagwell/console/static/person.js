// One person: who they are, what they allow, what they read, and erasing them.

import { accountLink, recordLink } from "./address.js";
import { get, post } from "./api.js";
import { confirmed } from "./dialogs.js";
import { button, card, chip, count, empty, facts, fill, forWriters, h, heading, notify } from "./dom.js";
import { opened, panel, soft, when } from "./dom.js";
import { interestList, labelChips, nearestPages, pageLink, personName, topicChip } from "./listings.js";
import { footnote, pagedList, slices } from "./lists.js";

const CHOICES = new Map([[true, "Allowed"], [false, "Refused"], [null, "Not stated"]]);

export function person(_signal, asked) {
  const view = opened(() => get("person", { who: asked }), (found) => {
    const who = found.person;
    const eraser = forWriters(button("Erase…", () => erase(found, view)));
    return [
      card(
        heading("Person", personName(found), found.bot && chip("Bot", "warn"), eraser),
        h("div", { class: "columns" }, role(found), identifiers(found), consent(found))),
      panel("Topics", () => interestList("person/interests", { who }, "topics")),
      panel("Entities", () => interestList("person/interests", { who }, "entities")),
      panel("Pages read", () => reads(who, "views")),
      panel("Next pages", () => nearestPages({
        name: "next", path: "pages/next", parameters: { visitor: who }, size: 8,
        nothing: "None. These are the unread pages that are most like their latest reads.",
      })),
      panel("Interactions", () => reads(who, "interactions")),
      panel("Registrations", () => registrations(found)),
    ];
  });
  return view;
}

const part = (title, ...content) => h("div", {}, h("h3", {}, title), content);

function role({ account, tags, last_seen: lastSeen }) {
  const labels = Object.entries(tags).filter(([, found]) => found.length);
  return part("Role", facts(
    ["account", account ? accountLink(account.id, account.name) : soft("None")],
    ...labels.map(([task, found]) => [task, labelChips("registrations", { [task]: found })]),
    ["last seen", when(lastSeen)]));
}

// A long address wraps at its @.
const breakable = (text) => text.split(/(?=@)/).map((piece) => [piece, h("wbr")]);

const identifiers = (found) => part("Identifiers", facts(
  ...Object.entries(found.contact).map(([field, value]) => [field, breakable(value)]),
  ["user id", found.user_id],
  ["person id", found.person],
  [found.visitors.length > 1 ? "visitors" : "visitor", found.visitors.length > 0 && found.visitors.map((id) => h("div", {}, id))]));

function consent(found) {
  const choice = (purpose) => [purpose, chip(CHOICES.get(found.consent[purpose]), found.consent[purpose] === false ? "warn" : "entity")];
  return part("Consent",
    facts(choice("analytics"), choice("marketing")),
    empty(found.marketing && !found.bot ? "They can be in segments and exports." : "They are in no segment or export."));
}

function reads(who, kind) {
  const isView = kind === "views";
  return pagedList({
    name: kind, path: "person/reads", parameters: { who, kind }, noun: isView ? "read" : "interaction", size: 8,
    headings: [isView ? "Page" : "Interaction", "Time"],
    line: (x) => [[pageLink(x), !isView && chip(x.type, "entity"), x.topics.map(topicChip)], when(x.at)],
    actions: () => footnote("The latest 300 on each device are kept, for 26 weeks."),
    nothing: isView ? "They have viewed no page." : "None, such as a download, a session or a click in an e-mail.",
  });
}

function registrations(found) {
  const key = (x) => (x.id_source ? `${x.id_source}:${x.id}` : x.id);
  return pagedList({
    name: "registrations", load: slices(found.registrations.toSorted((a, b) => b.at.localeCompare(a.at))),
    noun: "registration", size: 8, headings: ["Registration", "Form", "Time"],
    line: (x) => [x.id ? recordLink("registrations", key(x)) : soft("Sent with no id"), x.form, when(x.at)],
    nothing: "They have filled in no form.",
  });
}

async function erase(found, view) {
  const name = personName(found);
  const details = h("ul", {}, [
    `Their ${count(found.registrations.length, "registration")}, ${count(found.reads, "read")} and contact fields are deleted, with the training examples that only they gave.`,
    "Later events with any of their identifiers are dropped.",
    "This can't be undone. Exports and deliveries are not changed, and a dead letter of theirs stays for up to 14 days.",
  ].map((line) => h("li", {}, line)));
  if (!await confirmed({ title: `Erase ${name}?`, details, verb: "Erase", danger: true })) return;
  notify("Erasing. It goes on if you leave this page.", "working");
  const removed = await post("person/erase", { who: found.person });
  const counts = [count(removed.profiles, "profile"), count(removed.registrations, "registration"), count(removed.examples, "training example")];
  notify(`Erased ${counts.join(", ")}.`);
  if (view.isConnected) fill(view, card(heading("Person", "Erased"), empty("This person is erased. Their later events will be dropped.")));
}
