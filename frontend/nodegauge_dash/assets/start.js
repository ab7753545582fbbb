// Stands in the head of the page. Dash would ask for the first page, and then for Plotly, only once
// all of its own scripts have started. This asks for both at once, so that all three overlap.
(() => {
  "use strict";
  const { plotly, prefix } = document.currentScript.dataset;

  // Dash's graphs await whatever stands in `window.Plotly`, and so take our smaller build.
  window.Plotly = new Promise((loaded, failed) => {
    const script = document.createElement("script");
    document.head.append(Object.assign(script, { src: plotly, onload: loaded, onerror: failed }));
  });

  const fetchPlainly = window.fetch;
  const href = location.href;
  const outputs = [
    { id: "page", property: "children" },
    { id: "drawn", property: "data" },
  ];
  const output = "..page.children...drawn.data..";
  const body = JSON.stringify({
    output,
    outputs,
    inputs: [
      { id: "address", property: "href", value: href },
      { id: "redraw", property: "data" },
    ],
    state: [{ id: "drawn", property: "data" }],
    changedPropIds: ["address.href"],
  });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  let early = fetchPlainly(`${prefix}/_dash-update-component`, request).catch(() => null);

  // Dash's first request for a page gets that answer, if it is for this address.
  window.fetch = async (address, options) => {
    if (early && String(options?.body).includes(`"output":"${output}"`)) {
      const answer = JSON.parse(options.body).inputs[0].value === href ? early : null;
      early = null;
      const response = await answer;
      if (response?.ok) return response;
    }
    return fetchPlainly(address, options);
  };
})();
