// The views, by the first part of their address.
//
// `draw(signal, ...parts)` returns a view's cards. The signal aborts when the person leaves it.
// `tab` is the tab of the header under which it belongs, if that is not its own name.

import { account } from "./account.js";
import { audiences } from "./audiences.js";
import { health } from "./health.js";
import { history } from "./history.js";
import { live } from "./live.js";
import { person } from "./person.js";
import { record } from "./record.js";
import { review } from "./review.js";
import { formValue, search } from "./search.js";
import { segment } from "./segment.js";
import { entity, topic } from "./topic.js";
import { topics } from "./topics.js";
import { upload } from "./upload.js";

export const VIEWS = new Map(Object.entries({
  live: { title: "Live", draw: live },
  topics: { title: "Topics", draw: topics },
  topic: { title: "Topic", draw: topic, tab: "topics" },
  entity: { title: "Entity", draw: entity, tab: "topics" },
  review: { title: "Review", draw: review },
  history: { title: "History", draw: history, tab: "review" },
  record: { title: "Record", draw: record, tab: "live" },
  audiences: { title: "Audiences", draw: audiences },
  upload: { title: "Upload", draw: upload },
  segment: { title: "Segment", draw: segment, tab: "audiences" },
  account: { title: "Account", draw: account, tab: "audiences" },
  person: { title: "Person", draw: person, tab: "audiences" },
  search: { title: "Search", draw: search },
  value: { title: "Form value", draw: formValue },
  health: { title: "Health", draw: health },
}));
