// Forms and buttons that change something: hx-post and hx-delete. htmx sends them, one at a time each.
// A failure is shown beside the form, which keeps what was typed. It is not tried again unasked, since it may have arrived.
(() => {
  "use strict";
  const writes = new WeakMap(); // by XMLHttpRequest
  let isLeaving = false;
  addEventListener("pageshow", () => (isLeaving = false));

  const fieldsOf = (source) => [...(source.elements ?? [])];
  const buttonOf = (source) => source.querySelector("button") ?? source;

  // A form with data-changes-only leaves out the fields that were not edited, so that it cannot undo what others did meanwhile.
  document.addEventListener("htmx:configRequest", ({ detail: { elt: source, formData } }) => {
    if (!("changesOnly" in source.dataset)) return;
    for (const field of fieldsOf(source)) {
      if (morph.isText(field) && field.value === field.defaultValue) formData.delete(field.name);
    }
  });

  document.addEventListener("htmx:beforeRequest", (event) => {
    const { elt: source, xhr, requestConfig } = event.detail;
    if (requestConfig.verb === "get") return;
    if (isLeaving) {
      event.preventDefault();
      return;
    }
    [source, ...fieldsOf(source)].forEach(notices.unmark);
    const sent = new Map(fieldsOf(source).map((field) => [field, field.value]));
    writes.set(xhr, { source, sent, resume: update.pause() });
  });

  document.addEventListener("htmx:afterRequest", async ({ detail: { xhr } }) => {
    const write = writes.get(xhr);
    if (!write) return;
    writes.delete(xhr);
    // Refreshes stay paused until the next page comes: what was deleted would only answer with an error.
    if (xhr.getResponseHeader("HX-Redirect")) {
      isLeaving = true;
      return;
    }
    write.resume();
    const page = xhr.status === 201 ? morph.parse(xhr.responseText) : null;
    if (page || xhr.status === 204) succeed(write, page);
    else fail(write.source, notices.problemOf(xhr));
  });

  function succeed({ source, sent }, page) {
    let hasChanged = false;
    for (const [field, value] of sent) {
      if (field.value === value) morph.release(field);
      else hasChanged = true;
    }
    if (source.dataset.done && hasChanged) notices.mark(buttonOf(source), "What you typed since is not saved yet.", { tone: "warn" });
    else if (source.dataset.done) notices.show("done", source.dataset.done, { seconds: 2.5 });
    if (page) update.replace(page);
    else update.refresh();
  }

  function fail(source, problem) {
    const field = fieldsOf(source).find((other) => problem.field && other.name === problem.field);
    let { text } = problem;
    if (problem.needsSignIn) text += " Nothing was changed, and this page keeps what you typed. Try again once you have signed in.";
    else if (!problem.isFinal) text += " This may not have been done. Try again.";
    notices.mark(field ?? buttonOf(source), text, { needsSignIn: problem.needsSignIn });
  }
})();
