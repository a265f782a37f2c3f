// What the page has to say: at the bottom of the window, or beside the control that it is about.
const notices = (() => {
  "use strict";
  const flash = document.getElementById("flash");
  const timers = new Map();
  let problemCount = 0;

  function paragraph(tone, text, needsSignIn) {
    const notice = document.createElement("p");
    notice.className = `notice ${tone}`;
    notice.textContent = text;
    if (needsSignIn) {
      // In another tab, so that this one keeps what was typed.
      const link = document.createElement("a");
      link.href = `/signin?${new URLSearchParams({ next: location.pathname + location.search })}`;
      link.target = "_blank";
      link.textContent = "Sign in from a new tab";
      notice.append(" ", link);
    }
    return notice;
  }

  // A topic has one notice at a time. It stays until it is hidden, or for so many seconds.
  function show(topic, text, { tone = "", seconds = 0, needsSignIn = false } = {}) {
    const notice = paragraph(tone, text, needsSignIn);
    notice.id = `notice-${topic}`;
    const earlier = document.getElementById(notice.id);
    if (!earlier) flash.append(notice);
    else if (!earlier.isEqualNode(notice)) earlier.replaceWith(notice);
    clearTimeout(timers.get(topic));
    if (seconds) timers.set(topic, setTimeout(() => hide(topic), 1000 * seconds));
  }

  function hide(topic) {
    document.getElementById(`notice-${topic}`)?.remove();
  }

  // Puts a problem under a field or a button, and marks the field. Updates leave both alone.
  function mark(control, text, { tone = "bad", needsSignIn = false } = {}) {
    unmark(control);
    const notice = paragraph(`problem ${tone}`, text, needsSignIn);
    problemCount += 1;
    notice.id = `problem-${problemCount}`;
    notice.role = "alert";
    notice.dataset.keep = "";
    if (needsSignIn) notice.dataset.signedOut = "";
    (control.closest(".row") ?? control.closest("label, p") ?? control).after(notice);
    control.setAttribute("aria-describedby", notice.id);
    if (control.matches("input, select, textarea")) control.setAttribute("aria-invalid", "true");
  }

  function unmark(control) {
    document.getElementById(control.getAttribute("aria-describedby"))?.remove();
    control.removeAttribute("aria-describedby");
    control.removeAttribute("aria-invalid");
  }

  // Removes what an update that succeeds has made untrue.
  function clearPassing() {
    hide("unapplied");
    for (const notice of document.querySelectorAll("[data-signed-out]")) {
      notice.textContent = "You are signed in again. Try once more.";
      notice.classList.replace("bad", "warn");
    }
  }

  // Says why a request failed. isFinal means that the same request would fail again.
  function problemOf(xhr) {
    let reply = {};
    try {
      reply = JSON.parse(xhr.responseText) ?? {};
    } catch {
      // It is no JSON, so it is not one of our errors.
    }
    if (xhr.status === 0) return { text: "The server cannot be reached." };
    if (typeof reply.code !== "string" || typeof reply.error !== "string") {
      return { text: `The server cannot be reached: something in front of it answered ${xhr.status}.` };
    }
    const text = `${reply.error.charAt(0).toUpperCase()}${reply.error.slice(1).replace(/\.$/, "")}.`;
    const mayPass = xhr.status >= 500 || ["signed_out", "too_often", "not_ready", "timed_out"].includes(reply.code);
    return { text, field: reply.field, needsSignIn: reply.code === "signed_out", isGone: reply.code === "not_found", isFinal: !mayPass };
  }

  document.addEventListener("input", ({ target }) => unmark(target));

  return { show, hide, mark, unmark, clearPassing, problemOf };
})();
