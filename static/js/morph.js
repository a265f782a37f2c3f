// Puts a newer copy of the page in place of the one on the screen, and keeps what its reader is doing:
// typed text, ticks, focus, the place being read, a selection, open sections, and anything with data-keep.
const morph = (() => {
  "use strict";
  const main = document.getElementById("page");
  // The server never writes these attributes. The browser and our scripts do.
  const readersAttributes = new Set(["open", "checked", "style", "aria-invalid", "aria-describedby", "tabindex"]);
  const isText = (node) => node.matches("textarea, input:not([type=hidden], [type=checkbox], [type=file])");
  const isViewControl = (node) => node.getAttribute?.("form") === "view";

  // A draft is a field whose value the server has not seen.
  const edited = new WeakSet();
  document.addEventListener("input", ({ target }) => edited.add(target));
  const isDraft = (field) => edited.has(field) || (isText(field) && field.value !== field.defaultValue);

  // From now on the server's value may replace the field's.
  function release(field) {
    edited.delete(field);
    if (isText(field)) field.defaultValue = field.value;
  }

  function keepsValue(field, isUnasked) {
    if (isUnasked && isText(field) && field === document.activeElement) return true;
    // A choice of the view always shows what the figures show.
    if (isViewControl(field)) return isText(field) && isDraft(field);
    return [...(field.form?.elements ?? [field])].some(isDraft);
  }

  // An update between the press and the release of a click could move its target, or remove it.
  let isPressed = false;
  addEventListener("pointerdown", (event) => (isPressed = event.button === 0 && !event.target.closest("select")), true);
  for (const name of ["pointerup", "pointercancel", "dragend"]) addEventListener(name, () => (isPressed = false), true);
  addEventListener("blur", () => (isPressed = false));

  async function pointerAtRest() {
    const giveUp = performance.now() + 3000;
    while (isPressed && performance.now() < giveUp) await new Promise((resolve) => setTimeout(resolve, 30));
  }

  // What is being read: the control in use, else the section or entry at the middle of the window.
  function anchor(isUnasked) {
    const active = document.activeElement;
    const { top, bottom } = active.getBoundingClientRect();
    const isInUse = !isUnasked || isText(active);
    if (isInUse && main.contains(active) && bottom > 0 && top < innerHeight) return active;
    if (scrollY === 0) return null;
    const places = [...main.querySelectorAll("section[id], .entries > li[id], #runs tr[id]")];
    return places.findLast((place) => place.getBoundingClientRect().top <= innerHeight / 2);
  }

  function selectedRange() {
    const selection = getSelection();
    return selection.isCollapsed ? null : selection.getRangeAt(0);
  }

  // Returns the reply's page, or null if the reply is none of our pages.
  function parse(html) {
    const page = new DOMParser().parseFromString(html, "text/html");
    return page.querySelector("main#page[data-refresh-ms]") ? page : null;
  }

  function focusOn(section) {
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  }

  // Where what had the focus is gone, as a revoked entry is, the keyboard goes on from its section.
  function refocus(focused, section) {
    if (focused.isConnected) focused.focus({ preventScroll: true });
    else if (section?.isConnected) focusOn(section);
  }

  // Takes the window and the keyboard to a section, as a link to its anchor does.
  function goTo(section) {
    if (!section) return;
    section.scrollIntoView();
    focusOn(section);
  }

  // isUnasked is true of a refresh that no person asked for. Such a refresh leaves selected text as it is,
  // but for a run's status. Returns whether it left any that is out of date.
  function apply(page, isUnasked) {
    const selected = isUnasked ? selectedRange() : null;
    const isSelected = (node) => selected?.intersectsNode(node) && !node.parentElement.closest("#status");
    let isPartial = false;

    function beforeNodeMorphed(old, fresh) {
      if (old.nodeType === Node.TEXT_NODE && old.data !== fresh.data && isSelected(old)) {
        isPartial = true;
        return false;
      }
      if (old.nodeType !== Node.ELEMENT_NODE) return true;
      if (old.matches(".chart")) {
        Object.assign(old.dataset, fresh.dataset);
        old.ariaLabel = fresh.ariaLabel;
        return false;
      }
      if (old.matches("select") || isText(old)) return !keepsValue(old, isUnasked);
      return !old.matches("[data-keep]");
    }

    function beforeNodeRemoved(old) {
      if (old.matches?.("[data-keep]")) return false;
      if (!isSelected(old) || old.textContent.trim() === "") return true;
      isPartial = true;
      return false;
    }

    function afterNodeMorphed(old, fresh) {
      if (old.nodeType !== Node.ELEMENT_NODE) return;
      if (old.matches("select")) old.selectedIndex = fresh.selectedIndex;
      if (isText(old)) release(old);
    }

    const focused = document.activeElement;
    const focusedSection = focused.closest("section[id]");
    const place = anchor(isUnasked);
    const placeTop = place?.getBoundingClientRect().top;
    const beforeAttributeUpdated = (name) => !readersAttributes.has(name);
    Idiomorph.morph(main, page.getElementById("page"), { callbacks: { beforeNodeMorphed, afterNodeMorphed, beforeNodeRemoved, beforeAttributeUpdated } });
    document.title = page.title;
    htmx.process(main);
    document.dispatchEvent(new CustomEvent("page:updated", { detail: { isUnasked } }));
    if (focused !== document.activeElement) refocus(focused, focusedSection);
    if (place?.isConnected) scrollBy(0, place.getBoundingClientRect().top - placeTop);
    return isPartial;
  }

  return { main, isText, isViewControl, release, pointerAtRest, parse, apply, goTo };
})();
