// The views, by the first part of their address.
//
// `draw(signal, ...parts)` returns a view's cards. The signal aborts when the person leaves it.
// `tab` is the tab of the header under which it belongs, if that is not its own name.

import { audiences } from "./audiences.js";
import { health } from "./health.js";
import { history } from "./history.js";
import { live } from "./live.js";
import { record } from "./record.js";
import { review } from "./review.js";
import { topics } from "./topics.js";
import { upload } from "./upload.js";

export const VIEWS = new Map(Object.entries({
  live: { title: "Live", draw: live },
  topics: { title: "Topics", draw: topics },
  review: { title: "Review", draw: review },
  history: { title: "History", draw: history, tab: "review" },
  record: { title: "Record", draw: record, tab: "live" },
  audiences: { title: "Audiences", draw: audiences },
  upload: { title: "Upload", draw: upload },
  health: { title: "Health", draw: health },
}));
