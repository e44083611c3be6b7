// One account: its people, what each reads, its trend and its surges.

import { address, recordLink } from "./address.js";
import { get } from "./api.js";
import { weeklyChart } from "./charts.js";
import { card, facts, h, heading, number, opened, panel } from "./dom.js";
import { interestList, labelChips, pageLink, personCells, surgeList } from "./listings.js";
import { pagedList } from "./lists.js";

const SERIES = [{ field: "reads", name: "Reads" }, { field: "readers", name: "Readers", hasTotal: false }];

export const account = (_signal, asked) => opened(() => get("account", { account: asked }), (found) => {
  const parameters = { account: found.account };
  const asSegment = address("segment", [], { where: `account=${found.account}` });
  const labels = Object.entries(found.tags).filter(([, own]) => own.length);
  return [
    card(
      heading("Account", found.name, h("a", { class: "button", href: asSegment }, "Open as a segment")),
      facts(
        ["people", number(found.people)],
        ["company", found.company ? recordLink("companies", found.company, found.name) : "Not matched to one of your companies"],
        ...labels.map(([task, own]) => [task, labelChips("companies", { [task]: own })]))),
    panel("Trend", () => weeklyChart(found.trend, SERIES)),
    panel("Surges", () => surgeList(found.account)),
    panel("People", () => people(parameters), true),
    panel("Topics", () => interestList("account/interests", parameters, "topics")),
    panel("Entities", () => interestList("account/interests", parameters, "entities")),
  ];
});

function people(parameters) {
  function line(x) {
    const { who, role, seen } = personCells(x);
    return [who, role, h("div", { class: "reads" }, x.latest_reads.map(pageLink)), seen];
  }
  return pagedList({
    name: "people", path: "account/people", parameters, line, noun: "person", plural: "people", size: 10,
    headings: ["Person", "Role", "Latest reads", "Last seen"],
  });
}
