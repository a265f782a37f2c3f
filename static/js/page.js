// Copy buttons, and the notice that tells of a copy or a lost connection.
(() => {
  "use strict";
  document.documentElement.classList.add("js");

  let fading;
  function notify(text, isWarning) {
    const notice = document.createElement("p");
    notice.className = isWarning ? "notice warn" : "notice";
    notice.textContent = text;
    document.getElementById("flash").replaceChildren(notice);
    clearTimeout(fading);
    fading = setTimeout(() => notice.remove(), isWarning ? 12000 : 2500);
  }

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

  document.addEventListener("click", async (event) => {
    if (event.target.closest("#flash")) document.getElementById("flash").replaceChildren();
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const text = button.dataset.copy + ("withAnchor" in button.dataset ? location.hash : "");
    const warning = button.dataset.warning;
    if (await copy(text)) notify(warning ? `Copied. ${warning}` : "Copied.", Boolean(warning));
    else prompt("The browser refused to copy. Copy this by hand:", text);
  });

  // Enter in a field of the view has already sent its change through htmx.
  document.addEventListener("submit", (event) => event.target.id === "view" && event.preventDefault());

  document.addEventListener("htmx:sendError", () => notify("The server cannot be reached.", true));
})();
