// Buttons that copy their data-copy.
(() => {
  "use strict";

  // navigator.clipboard exists only on HTTPS and localhost.
  function copyBySelection(text) {
    let copied = false;
    const onCopy = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
      copied = true;
    };
    document.addEventListener("copy", onCopy);
    document.execCommand("copy");
    document.removeEventListener("copy", onCopy);
    return copied;
  }

  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      return copyBySelection(text);
    }
  }

  // A link gets the anchor and the charts' zoom, which only the browser knows.
  function textOf(button) {
    if (!("link" in button.dataset)) return button.dataset.copy;
    const link = new URL(button.dataset.copy);
    for (const [axis, range] of charts.zooms) link.searchParams.set(axis, range);
    link.hash = location.hash;
    return link.href;
  }

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const unapplied = document.querySelector('input[form="view"][aria-invalid]:not([type="search"])');
    if (unapplied) {
      notices.show("unapplied", `Nothing was copied: the figures do not follow “${unapplied.labels[0].innerText.trim()}” yet.`, { tone: "bad", seconds: 8 });
      return;
    }
    notices.hide("unapplied");
    const text = textOf(button);
    const { warning } = button.dataset;
    if (!(await copy(text))) prompt("The browser refused to copy. Copy this by hand:", text);
    else if (warning) notices.show("done", `Copied. ${warning}`, { tone: "warn", seconds: 12 });
    else notices.show("done", "Copied.", { seconds: 2.5 });
  });

  document.addEventListener("click", ({ target }) => target.closest("#notice-done, #notice-unapplied")?.remove());
})();
