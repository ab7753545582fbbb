// The files that wait on the page /uploads, and the pause in typing after which they are previewed.
(() => {
  "use strict";
  const dash = (window.dash_clientside = window.dash_clientside || {});
  const PAUSE_MS = 400;
  let pause = null;

  // Dash's Upload drops a file over its limit without a word, so it is noted on its way there.
  function noteLarge(event) {
    const zone = event.target.closest?.("[data-most-bytes]");
    const files = zone ? [...(event.dataTransfer?.files ?? event.target.files ?? [])] : [];
    const large = files.filter((file) => file.size > zone.dataset.mostBytes);
    if (!large.length) return;
    const data = { at: Date.now(), files: large.map(({ name, size }) => ({ name, size })) };
    dash.set_props("upload-large", { data });
  }
  for (const kind of ["drop", "change"]) document.addEventListener(kind, noteLarge, true);

  dash.uploads = {
    // New files join those that wait. One beyond the limits waits without its content.
    hold(contents, large, _clicks, names, held) {
      const by = (id) => dash.callback_context.triggered.some((one) => one.prop_id.startsWith(id));
      if (by("upload-clear")) return [];
      const { mostBytes, mostFiles } = document.querySelector("[data-most-bytes]").dataset;
      const come = by("upload-large") ? [...large.files] : [];
      if (by("upload-files") && contents) {
        contents.forEach((content, at) => {
          const size = Math.floor(((content.length - content.indexOf(",") - 1) * 3) / 4);
          come.push({ name: names[at], size, content });
        });
        dash.set_props("upload-files", { contents: null }); // so that the same file can come again
      }
      if (!come.length) return dash.no_update;
      const files = [...(held ?? [])];
      for (const file of come) {
        if (files.some((one) => one.name === file.name && one.content === file.content)) continue;
        const taken = files.filter((one) => one.content);
        const bytes = taken.reduce((sum, one) => sum + one.size, file.size);
        const fits = bytes <= Number(mostBytes) + 2 && taken.length < mostFiles;
        files.push(fits ? file : { name: file.name, size: file.size });
      }
      return files;
    },

    typed() {
      clearTimeout(pause);
      pause = setTimeout(() => {
        if (document.getElementById("previews")) dash.set_props("upload-typed", { data: Date.now() });
      }, PAUSE_MS);
    },
  };
})();
