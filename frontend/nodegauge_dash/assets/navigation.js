// The address holds every selection. This file turns choices, clicks and forms into addresses,
// and hands the forms that change something to the server.
(() => {
  "use strict";
  const dash = (window.dash_clientside = window.dash_clientside || {});
  let searched = null; // the address that a form has asked for, and what was typed for it
  const actions = []; // the first is with the server
  let lastChoice = null;

  // Before Mantine starts, so that a dark page does not flash white.
  const stored = localStorage.getItem("mantine-color-scheme-value");
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.mantineColorScheme =
    stored === "dark" || stored === "light" ? stored : preferred;

  function go(address) {
    const samePage = new URL(address, location.href).pathname === location.pathname;
    history.pushState({}, "", address);
    dispatchEvent(new CustomEvent("_dashprivate_pushstate"));
    if (!samePage) scrollTo(0, 0);
  }

  // Draws an address in place of the present one.
  function replace(address) {
    history.replaceState({}, "", address);
    dispatchEvent(new CustomEvent("_dashprivate_pushstate"));
  }

  function fieldsOf(form, button) {
    const fields = {};
    for (const { name, type, value, checked } of form.elements) {
      if (!name) continue;
      if (type !== "checkbox") fields[name] = value;
      else fields[name] = [fields[name], checked && value].filter(Boolean).join(",");
    }
    const [fixed, own] = [form, button].map((one) => JSON.parse(one?.dataset.fields ?? "{}"));
    return { ...fields, ...fixed, ...own };
  }

  // One at a time, since Dash would drop the answer to the earlier of two.
  function sendNext() {
    document.body.classList.toggle("acting", actions.length > 0);
    if (actions.length) dash.set_props("submitted", { data: { ...actions[0].sent, at: Date.now() } });
  }

  document.addEventListener("submit", (event) => {
    const { action, address, form } = event.target.dataset;
    if (!action && !address) return;
    event.preventDefault();
    const { action: other, ...fields } = fieldsOf(event.target, event.submitter);
    const drafts = nodegauge_fields.draftsOf(form);
    if (action) {
      fields.edited = drafts.map(([key]) => JSON.parse(key)[1]).join(",");
      const sent = { action: other ?? action, fields };
      const isRepeat = actions.some((one) => JSON.stringify(one.sent) === JSON.stringify(sent));
      if (!isRepeat && actions.push({ sent, drafts }) === 1) sendNext();
      return;
    }
    const target = new URL(address, location.href);
    for (const [name, value] of Object.entries(fields)) {
      if (value.trim()) target.searchParams.set(name, value.trim());
      else target.searchParams.delete(name);
    }
    searched = { href: target.href, drafts };
    go(target.pathname + target.search);
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link?.pathname?.endsWith("/sign-in")) return;
    link.search = new URLSearchParams({ next: location.pathname + location.search });
  });

  dash.nodegauge = {
    go,
    replace,

    acted(news) {
      if (!news) return;
      if (news.back) return replace(news.back);
      const action = actions.shift();
      if (news.changed) nodegauge_fields.forget(action?.drafts ?? []);
      if (news.address && new URL(news.address, location.href).href !== location.href) {
        go(news.address);
        scrollTo(0, 0);
      } else if (news.changed) nodegauge_freshness.renew();
      sendNext();
    },

    unanswered(cause) {
      const message = `${cause}, so this may not have been saved. What you entered is kept: try again.`;
      const id = `unanswered-${Date.now()}`;
      const closeButtonProps = { "aria-label": "Close" };
      const notice = { action: "show", id, message, color: "red", autoClose: 30_000, closeButtonProps };
      dash.set_props("notices", { sendNotifications: [{ ...notice, withBorder: true }] });
      actions.length = 0;
      sendNext();
    },

    // The empty graph has done its work by being there: Dash now fetches the code of graphs. Were
    // the first real one to wait for that, React would hold it back for up to 300 ms more.
    prepare() {
      dash.set_props("warm-up", { children: null });
    },

    // A menu's value is an address. Menus also fire when they are first drawn, with `shown`.
    choose() {
      const changed = dash.callback_context.inputs_list[0].find(
        (menu) =>
          menu.value &&
          menu.value !== menu.id.shown &&
          dash.callback_context.triggered.some((trigger) => trigger.value === menu.value),
      );
      if (!changed) return;
      lastChoice = changed.id.name;
      go(changed.value);
    },

    // A trace that leads somewhere has `meta.link`, which a point's `customdata` completes.
    follow(clicks, figures) {
      const { triggered, triggered_id, inputs_list } = dash.callback_context;
      const point = triggered.length === 1 && triggered[0].value?.points?.[0];
      if (!point) return;
      const index = inputs_list[0].findIndex((chart) => chart.id.name === triggered_id.name);
      const trace = figures[index].data[point.curveNumber];
      const end = trace.type === "heatmap" ? trace.customdata?.[point.y]?.[point.x] : point.customdata;
      dash.set_props(triggered_id, { clickData: null });
      if (trace.meta?.link && end) go(trace.meta.link + encodeURIComponent(end));
    },

    // Where a chart's layout has `meta.period`, a zoom sets the page's period and a double click
    // clears it. Plotly gives times as "2026-03-01 04:00:00.1234", or with their end left off.
    zoom(_changes, figures) {
      const { triggered, triggered_id, inputs_list } = dash.callback_context;
      const change = triggered.length === 1 && triggered[0].value;
      if (!change) return;
      const index = inputs_list[0].findIndex((chart) => chart.id.name === triggered_id.name);
      const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      const zoomed = ends.every(Boolean);
      if (!figures[index].layout.meta?.period || !(zoomed || change["xaxis.autorange"])) return;
      const target = new URL(location.href);
      ["since", "until"].forEach((name, at) => {
        if (zoomed) target.searchParams.set(name, ends[at].slice(0, 19).replace(" ", "T"));
        else target.searchParams.delete(name);
      });
      if (target.href === location.href) return;
      dash.set_props(triggered_id, { relayoutData: null });
      go(target.pathname + target.search);
    },

    settle(drawn) {
      if (!drawn) return;
      document.body.dataset.drawn = drawn.href;
      document.title = `${drawn.title} · nodegauge`;
      for (const link of document.querySelectorAll("#menu a")) {
        if (link.pathname === location.pathname) link.setAttribute("aria-current", "page");
        else link.removeAttribute("aria-current");
      }
      nodegauge_freshness.drawn(drawn);
      if (searched?.href === drawn.href) nodegauge_fields.forget(searched.drafts);
      setTimeout(() => {
        // Drawing replaced the menu that had the keyboard's focus.
        const labels = [...document.querySelectorAll("main label")];
        const menu = labels.find((label) => label.textContent === lastChoice)?.control;
        if (document.activeElement === document.body) menu?.focus({ preventScroll: true });
        lastChoice = null;
      }, 300);
    },
  };
})();
