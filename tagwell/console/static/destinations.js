// Lists how the delivery of each stream to each destination stands.

import { chip, h, number, problem, soft, when } from "./dom.js";
import { pagedList } from "./lists.js";

const STATES = { ok: "", failing: "failed", stopped: "failed", "not started": "warn" };
const CAUSES = {
  retention: "Some events expired before they were delivered.",
  compaction: "Some deletes may have been compacted away before they were delivered.",
  reset: "The stream was deleted or restored, so it is delivered again from its start.",
};

export function destinations(poll) {
  const line = (x) => [
    [x.name, h("div", { class: "soft" }, x.kind)],
    soft(x.stream),
    [
      chip(x.state, STATES[x.state]),
      x.failure && problem("Since ", when(x.failure.since), `: ${x.failure.error}`),
      x.missed.slice(-1).map((missed) => problem(when(missed.at), ` ${CAUSES[missed.cause]}`)),
    ],
    x.delivered_at && when(x.delivered_at),
    number(x.delivered),
    number(x.withheld),
    number(x.waiting),
  ];
  return pagedList({
    name: "destinations", path: "destinations", poll, line, noun: "stream",
    headings: ["Destination", "Stream", "State", "Last delivery", "#Delivered", "#Withheld", "#Waiting"],
    nothing: "None is set up. Whoever runs this Tagwell can add webhooks, Slack channels and Parquet folders in its settings.",
  });
}
