// Hands update.js the controls and links that change a page's view.
(() => {
  "use strict";
  if (!window.htmx) return; // an exported file has one view
  const typingMs = 250;
  let typing;

  document.addEventListener("input", ({ target }) => {
    if (!morph.isViewControl(target) || target.type !== "search") return;
    clearTimeout(typing);
    typing = setTimeout(() => update.change(target), typingMs);
  });
  document.addEventListener("change", ({ target }) => morph.isViewControl(target) && update.change(target));
  // A field that is left with the same wrong value sends no change event, and must be marked again.
  document.addEventListener("focusout", ({ target }) => {
    if (morph.isViewControl(target) && morph.isText(target) && !target.ariaInvalid && document.hasFocus()) update.change(target);
  });
  document.addEventListener("submit", (event) => {
    if (event.target.getAttribute("id") !== "view" || event.submitter?.hasAttribute("formaction")) return;
    event.preventDefault();
    if (morph.isViewControl(document.activeElement)) update.change(document.activeElement);
  });

  const isPlainClick = (event) => event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

  // A link or a button may depend on the field that its click has just left, so the click waits for that change.
  async function clickWhenSettled(target) {
    const { href } = target;
    await update.settled();
    if (target.isConnected) target.click();
    else if (href) location.assign(href);
  }

  document.addEventListener("click", (event) => {
    const target = event.target.closest('main :is(a[href]:not([href^="#"], [target]), button)');
    if (!target || !isPlainClick(event)) return;
    if (update.isChanging() && !target.closest("#view")) {
      event.preventDefault();
      event.stopPropagation();
      clickWhenSettled(target);
    } else if (target.pathname === location.pathname && !target.hasAttribute("download")) {
      event.preventDefault();
      const isThere = target.hash === "" || target.closest(target.hash);
      update.follow(new URLSearchParams(target.search), { history: "push", jumpTo: isThere ? undefined : target.hash });
      if (target.closest("#pager")) target.closest("section").scrollIntoView();
    }
  }, true);
})();
