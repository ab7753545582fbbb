// Copy buttons. Browsers offer `navigator.clipboard` only on https and on localhost.
(() => {
  "use strict";

  function bySelection(text, button) {
    const area = Object.assign(document.createElement("textarea"), { value: text, readOnly: true });
    area.style.cssText = "position: fixed; top: 0; opacity: 0";
    button.after(area); // a dialog lets nothing outside it have the focus
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    button.focus();
    return copied;
  }

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const text = button.dataset.copy;
    const written = navigator.clipboard?.writeText(text).then(() => true, () => false);
    const copied = (written && (await written)) || bySelection(text, button);
    button.dataset.outcome = copied ? "Copied" : "The browser refuses";
    setTimeout(() => delete button.dataset.outcome, 2500);
  });
})();
