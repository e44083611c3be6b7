// The segment builder, saved segments, accounts and surges.

import { address, segmentLink } from "./address.js";
import { h, number, panel, problem } from "./dom.js";
import { accountList, surgeList } from "./listings.js";
import { pagedList } from "./lists.js";
import { projection } from "./projection.js";
import { conditionsOf, inWords, segmentEditor } from "./segment_editor.js";

export function audiences(signal) {
  const accounts = panel("Its accounts", () => accountList(conditionsOf()), true);
  const peopleAddress = () => address("segment", [], { where: conditionsOf() });
  const people = h("a", { href: peopleAddress() }, "See who is in it");
  function changed() {
    people.href = peopleAddress();
    return accounts.reload();
  }
  return [
    panel("New segment", async () => [await segmentEditor(signal, { changed }), h("p", {}, people)]),
    panel("Saved segments", savedSegments),
    accounts,
    panel("Surges", () => surgeList(), true),
    panel("Projection", () => projection(), true),
  ];
}

const savedSegments = () => pagedList({
  name: "segments", path: "segments/named", noun: "segment", size: 6, kind: "",
  headings: ["Segment", "#People"],
  line: (x) => [
    [segmentLink(x.name), h("div", { class: "soft clamp" }, x.conditions.map(inWords).join(" · ")), x.problem && problem(x.problem)],
    number(x.people),
  ],
  nothing: "None yet. Add conditions, and save them under a name.",
});
