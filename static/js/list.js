// The list's button to compare works once exactly two reports are ticked.
(() => {
  "use strict";
  function enable() {
    const button = document.querySelector("#picked button");
    if (button) button.disabled = document.querySelectorAll('[name="pick"]:checked').length !== 2;
  }
  document.addEventListener("change", enable);
  document.addEventListener("page:updated", enable);
  addEventListener("pageshow", enable); // on loading, and after Back, which restores the ticks
})();
