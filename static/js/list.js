// The list's button to compare works once exactly two reports are ticked.
(() => {
  "use strict";
  function update() {
    const button = document.querySelector("#picked button");
    if (button) button.disabled = document.querySelectorAll('[name="pick"]:checked').length !== 2;
  }
  document.addEventListener("change", update);
  document.addEventListener("htmx:load", update);
  addEventListener("pageshow", update); // Back restores the ticks
})();
