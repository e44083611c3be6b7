// The search box, its results of every kind, and the view of one form value.

import { accountLink, address, currentAddress, go, parameter, personLink, recordLink } from "./address.js";
import { get } from "./api.js";
import { button, card, count, empty, fill, h, heading, input, number, opened, panel, problem, soft, when } from "./dom.js";
import { entityList, labelChips, nearestPages, pageList, peopleList, topicList } from "./listings.js";
import { pagedList } from "./lists.js";

const SIZE = 8;
const MAX_CHARACTERS = 500;

// The form has a `follow` method, which makes it show the search of the current address.
export function searchBox() {
  const text = input("Search", { type: "search", required: true, maxlength: MAX_CHARACTERS, placeholder: "Search anything" });
  const searched = () => (currentAddress().view === "search" && parameter("q")) || "";
  function onsubmit(event) {
    event.preventDefault();
    go("search", [], { q: text.value.trim() });
  }
  return Object.assign(h("form", { role: "search", onsubmit }, text), { follow: () => (text.value = searched()) });
}

export function search() {
  const text = parameter("q")?.trim();
  if (!text) return card(empty("Type a name, an address, a job title, a URL or a subject in the search box."));
  const of = (path, options) => ({ path, parameters: { text }, size: SIZE, ...options });
  const kinds = {
    Accounts: () => pagedList(of("accounts/search", {
      name: "accounts", noun: "account", headings: ["Account", "#People"],
      line: (x) => [accountLink(x.account, x.name), number(x.people)],
    })),
    Companies: () => pagedList(of("companies/search", {
      name: "companies", noun: "company", plural: "companies", headings: ["Company", "Domain", "Tags"],
      line: (x) => [recordLink("companies", x.key, x.name), soft(x.domain), labelChips("companies", x.tags)],
    })),
    People: () => peopleList(of("people/search")),
    "Form values": () => pagedList(of("values/search", {
      name: "values", noun: "value", headings: ["Value", "Field", "#Registrations"],
      line: (x) => [h("a", { href: address("value", [x.field, x.id]), class: "clamp" }, x.text), soft(x.field), number(x.records)],
    })),
    Topics: () => topicList(of("topics/search")),
    Entities: () => entityList(of("entities/search")),
    Pages: () => pageList(of("titles/search")),
    "Pages close in meaning": () => nearestPages(of("pages/search", { name: "close", parameters: { phrase: text, close: true } })),
  };
  const status = h("div");
  const top = h("section", { class: "wide", "aria-busy": "true" }, heading("Search", text), status);
  // Each kind shows as soon as it has a result, and in its own place.
  const results = Object.entries(kinds).map(([title, list]) => {
    const section = h("section", { class: "wide", hidden: true });
    const found = list().catch((error) => problem(error.message)).then((content) => {
      section.hidden = content.total === 0;
      fill(section, !section.hidden && [h("h2", {}, title), content]);
      return content.total;
    });
    return { title, section, found };
  });
  Promise.all(results.map((x) => x.found)).then((totals) => {
    const jump = ({ title, section }, n) => totals[n] > 0 &&
      h("span", {}, button(title, () => section.scrollIntoView(), { class: "link" }), " ", soft(number(totals[n])));
    fill(status, totals.every((total) => total === 0)
      ? empty("Nothing matches this, and no page is close to it in meaning.")
      : h("p", { class: "found" }, results.map(jump)));
    top.removeAttribute("aria-busy");
  });
  return [top, results.map((x) => x.section)];
}

export function formValue(_signal, field, value) {
  const parameters = { field, value };
  const registrations = () => pagedList({
    name: "page", path: "value/registrations", parameters, noun: "registration",
    headings: ["Registration", "Person", "Account", "Tags", "Time"],
    line: (x) => [
      recordLink("registrations", x.key),
      x.person && personLink(x.person, "Open person"),
      x.account && accountLink(x.account.id, x.account.name),
      labelChips("registrations", x.tags),
      when(x.at),
    ],
  });
  return opened(() => get("value", parameters), (found) => [
    card(
      heading(`Form value · ${found.field}`, found.text),
      empty(`It is on ${count(found.records, "registration")}. Open one to see its tags' confidence, or to correct them.`)),
    panel("Registrations", registrations, true),
  ]);
}
