// Previews a change to a model or a taxonomy, asks, makes it, and shows the result.

import { post } from "./api.js";
import { confirmed } from "./dialogs.js";
import { clearNotice, h, notify, problem } from "./dom.js";

// `body.state`, if given, is the task as the page showed it. `refresh` draws the page's data again.
// `cautions` are sentences to show below the preview.
export async function previewAndConfirm({ path, body, title, verb, danger, refresh, cautions = [] }) {
  const placeOf = () => location.hash.split("?")[0];
  const place = placeOf();
  // Drawing another view again would lose what the person has begun there.
  const refreshIfShown = () => place === placeOf() && refresh();
  try {
    notify("Working out what would change…", "working");
    const { message, state } = await post(path, { ...body, dry_run: true });
    clearNotice();
    if (place !== placeOf()) return;
    const details = [h("ul", {}, message.split("\n").map((line) => h("li", {}, line))), cautions.map((text) => problem(text))];
    if (!await confirmed({ title, details, verb, danger })) return;
    notify("Making the change. It goes on if you leave this page.", "working");
    notify((await post(path, { ...body, state })).message);
  } catch (error) {
    // The error may show in a dialog, and so not replace the message that work is under way.
    clearNotice();
    // Only a stale page needs drawing again.
    if (error.status === 409) await refreshIfShown();
    throw error;
  }
  await refreshIfShown();
}
