// Sends this site's page views, and the forms marked data-tagwell, to the collector that served it.
(() => {
  if (window.tagwell || navigator.globalPrivacyControl) return;
  const collector = document.currentScript.src;
  const FIELDS = ["job_title", "country", "company", "attendee_type", "message", "email"];
  const newId = () =>
    [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");

  let visitor = newId();
  try {
    visitor = localStorage.tagwell ||= visitor;
  } catch {
    // Storage is blocked, so the visitor lasts for this page.
  }

  async function send(path, call) {
    const timestamp = new Date();
    const event = { ...call, writeKey: location.host, anonymousId: visitor, messageId: newId(), timestamp };
    for (const pause of [2, 10, 60, 0]) {
      const body = JSON.stringify({ ...event, sentAt: new Date() });
      const options = { method: "POST", body, keepalive: true, credentials: "omit" };
      const answer = await fetch(new URL(path, collector), options).catch(() => null);
      if (answer && answer.status !== 429 && answer.status < 500) return;
      await new Promise((done) => setTimeout(done, 1000 * pause));
    }
  }

  let seen;
  function view() {
    // A hash route is a page of its own, and an anchor is not.
    const url = location.href.replace(/#(?![!/]).*/, "");
    if (url !== seen) send("v1/p", { properties: { url: (seen = url) } });
  }

  const register = (traits) => send("v1/i", { traits });

  addEventListener("submit", ({ target }) => {
    const form = target.getAttribute("data-tagwell");
    if (form === null) return;
    const fields = [...new FormData(target)].filter(([name]) => FIELDS.includes(name));
    register({ ...Object.fromEntries(fields), form: form || undefined });
  }, true);

  const push = history.pushState;
  history.pushState = function (...given) {
    push.apply(this, given);
    view();
  };
  addEventListener("popstate", view);
  window.tagwell = { visitor, register };
  view();
})();
