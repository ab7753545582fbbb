// Says when the page was drawn, renews it, and says so when that or anything else fails.
(() => {
  "use strict";
  const RETRY = 5_000;
  const OVERDUE = 30_000; // a renewal that takes longer is as good as none
  const QUIET = 2_000; // without a key or a click
  // Longer than the dashboard waits for the API, plus the time for a file on a slow line.
  const patience = (body) => 130_000 + body.length / 50;

  let shown = null; // the server's `drawn`, and `seen`, the browser's time of it
  let askedAt = null;
  let failure = null;
  let touchedAt = 0;

  const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19) + " UTC";

  function age() {
    const minutes = Math.floor((Date.now() - shown.seen) / 60_000);
    if (minutes >= 120) return `, ${Math.floor(minutes / 60)} hours ago`;
    return minutes >= 2 ? `, ${minutes} minutes ago` : "";
  }

  function write(id, text) {
    const element = document.getElementById(id);
    if (element && element.textContent !== text) element.textContent = text;
  }

  function tell() {
    const cause = failure?.cause ?? (askedAt && Date.now() - askedAt > OVERDUE && "is slow to answer");
    document.body.classList.toggle("stale", Boolean(cause));
    write("drawn-at", shown ? `Drawn at ${clock(shown.at)}${age()}` : "");
    const old = shown ? ` What you see was drawn at ${clock(shown.at)}${age()}.` : "";
    const verb = shown?.href === location.href ? "renewed" : "loaded";
    write("stale", cause ? `This page cannot be ${verb}: the server ${cause}.${old}` : "");
  }

  // A page that chose a finding or a node by itself stays with it: `pin` is its whole address.
  function renew() {
    if (shown?.pin && shown.href === location.href) dash_clientside.nodegauge.replace(shown.pin);
    else dash_clientside.set_props("redraw", { data: Date.now() });
  }

  function isInUse() {
    const open = document.querySelector("main [aria-expanded=true], main select:focus");
    const busy = open || !getSelection().isCollapsed;
    return Date.now() - touchedAt < (busy ? OVERDUE : QUIET);
  }

  function tick() {
    tell();
    if (document.hidden || askedAt) return;
    const markers = [...document.querySelectorAll("[data-refresh]")];
    const every = Math.min(...markers.map((marker) => marker.dataset.refresh * 1000));
    const due = failure ? failure.at + RETRY : shown?.seen + every;
    if (Date.now() >= due && (!isInUse() || Date.now() > due + OVERDUE * 2)) renew();
  }

  // Dash drops a failed callback without a word, and leaves its spinners turning. To Dash it
  // becomes "nothing to update", and the viewer is told here.
  const fetchPlainly = window.fetch;
  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return fetchPlainly(address, options);
    const output = /"output":"([^"]*)"/.exec(options.body)?.[1] ?? "";
    const draws = /\b(page|details|viewer)\.children/.test(output);
    const began = Date.now();
    if (draws) askedAt = began;
    let cause = "does not answer";
    try {
      const signal = AbortSignal.timeout(Math.round(patience(options.body)));
      const response = await fetchPlainly(address, { ...options, signal });
      if (response.ok) {
        await response.clone().arrayBuffer();
        return response;
      }
      cause = `answers with the error ${response.status}`;
    } catch {
      // the cause stands
    } finally {
      if (askedAt === began) askedAt = null;
    }
    if (draws || document.querySelector("[data-refresh]")) failure = { cause, at: Date.now() };
    if (!draws) dash_clientside.nodegauge.unanswered(`The server ${cause}`);
    tell();
    return new Response(null, { status: 204 });
  };

  for (const kind of ["keydown", "pointerdown"]) {
    document.addEventListener(kind, () => (touchedAt = Date.now()), true);
  }
  document.addEventListener("click", (event) => event.target.closest("#renew") && renew());
  setInterval(tick, 500);

  window.nodegauge_freshness = {
    renew,
    drawn(drawn) {
      [shown, failure] = [{ ...drawn, seen: Date.now() }, null];
      tell();
    },
  };
})();
